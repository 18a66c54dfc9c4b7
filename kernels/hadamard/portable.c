#include "kernels/core/default_env.h"
#include "kernels/hadamard/job.h"

static void transform_run(const hadamard_job *job, int64_t index) {
    enum { POINTS = MXC_HADAMARD_POINTS };
    const grid_place place = place_of(index, job->x.rows, job->x.cols / POINTS, &job->x);
    float value[POINTS];
    for (int i = 0; i < POINTS; i++)
        value[i] =
            load_wide(&job->x, place.row, place.offset * POINTS + i) * first_factor(job->signs, i);
    butterflies(value);
    for (int i = 0; i < POINTS; i++)
        store_wide(&job->y, place.row, place.offset * POINTS + i, value[i]);
}

mxc_status mxc_cpu_hadamard(const mxc_tensor *x, uint16_t signs, const mxc_tensor *y) {
    enum { PARALLEL_RUNS = 4096 };
    hadamard_job job;
    const mxc_status status = mxc_plan_hadamard(&job, x, signs, y);
    if (status != MXC_OK)
        return status;
#pragma omp parallel if (job.runs > PARALLEL_RUNS)
    {
        const fenv_t callers = enter_default_env();
#pragma omp for nowait
        for (int64_t i = 0; i < job.runs; i++)
            transform_run(&job, i);
        fesetenv(&callers);
    }
    return MXC_OK;
}
