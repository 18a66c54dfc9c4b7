#include "reports/html/parts.h"

#include <math.h>
#include <stdlib.h>

void put_heading(markup page, const char *id, const char *title, const char *explanation) {
    tag_open(page, "h2");
    put_attribute(page, "id", "%s", id);
    put_text(page, "%s", title);
    tag_close(page);
    if (explanation)
        put_tag(page, "p", "%s", explanation);
}

void open_with_class(markup page, const char *tag, const char *class) {
    tag_open(page, tag);
    put_attribute(page, "class", "%s", class);
}

void put_sqnr(markup page, square_sums energy) {
    const double decibels = sqnr(energy);
    if (isnan(decibels))
        put_text(page, "%s", "-");
    else if (isinf(decibels) && decibels > 0)
        put_text(page, "%s", "exact");
    else
        put_text(page, "%.1f", decibels);
}

void put_remaining(markup page, const result_group *group, size_t first) {
    if (first >= group->count)
        return;
    tag_open(page, "details");
    put_tag(page, "summary", "%zu more", group->count - first);
    open_with_class(page, "pre", "lines");
    for (size_t i = first; i < group->count; i++)
        put_text(page, "%s %s\n", verdict_names[group->members[i]->verdict],
                 group->members[i]->text);
    tag_close(page);
    tag_close(page);
}

void put_label(markup page, double x, double y, const char *anchor, char *text) {
    tag_open(page, "text");
    put_attribute(page, "x", "%.0f", x);
    put_attribute(page, "y", "%.0f", y);
    put_attribute(page, "text-anchor", "%s", anchor);
    put_text(page, "%s", text);
    tag_close(page);
    free(text);
}

void put_path(markup page, const char *class, char *path) {
    tag_open(page, "path");
    put_attribute(page, "class", "%s", class);
    put_attribute(page, "d", "%s", path);
    tag_close(page);
    free(path);
}
