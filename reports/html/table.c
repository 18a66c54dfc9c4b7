#include "reports/html/table.h"

#include <string.h>

static void put_row(markup page, const result_group *row, const group_list *columns, size_t width,
                    const cross_table *table) {
    group_list cells = group_members(row, table->column_key);
    tag_open(page, "tr");
    put_tag(page, "th", "%s", row->key);
    for (size_t column = 0; column < width; column++) {
        size_t at = 0;
        while (at < cells.count && strcmp(cells.items[at].key, columns->items[column].key) != 0)
            at++;
        if (at < cells.count)
            table->put_cell(page, &cells.items[at], row);
        else
            put_tag(page, "td", "%s", "");
    }
    tag_close(page);
    put_raw(page, "\n");
    groups_free(&cells);
}

void put_cross_table(markup page, const result_group *results, const cross_table *table) {
    group_list rows = group_members(results, table->row_key);
    group_list columns = group_members(results, table->column_key);
    const size_t height = rows.count < table->most_rows ? rows.count : table->most_rows;
    const size_t width = columns.count < table->most_columns ? columns.count : table->most_columns;
    open_with_class(page, "div", "wide");
    open_with_class(page, "table", table->class);
    put_raw(page, "<thead><tr><th></th>");
    for (size_t column = 0; column < width; column++)
        put_tag(page, "th", "%s", columns.items[column].key);
    put_raw(page, "</tr></thead><tbody>\n");
    for (size_t row = 0; row < height; row++)
        put_row(page, &rows.items[row], &columns, width, table);
    put_raw(page, "</tbody>");
    tag_close(page);
    tag_close(page);
    if (height < rows.count || width < columns.count)
        put_tag(page, "p", "These are %zu of %zu rows and %zu of %zu columns; report.json has all.",
                height, rows.count, width, columns.count);
    groups_free(&columns);
    groups_free(&rows);
}
