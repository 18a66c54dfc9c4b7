#include <malloc.h>

#include "mxcheck/runner.h"

int main(int argc, char **argv) {
    /* Chunks come and go by the thousand; getting fresh pages for each would dominate a run. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    return mxc_main(argc, argv, NULL, NULL);
}
