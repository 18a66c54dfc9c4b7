#include "reports/merge.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/files.h"

typedef struct shard_report {
    char *path;
    run_results results;
} shard_report;

typedef struct shard_list {
    shard_report *items;
    size_t count;
} shard_list;

char *shard_folder(const char *folder, int64_t shard, int64_t shards) {
    return text_format("%s/shard-%" PRId64 "-of-%" PRId64, folder, shard, shards);
}

static shard_report *add_report(shard_list *list) {
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = (shard_report){0};
    return &list->items[list->count++];
}

static int is_shard_folder(const struct dirent *entry) {
    return fnmatch("shard-*-of-*", entry->d_name, 0) == 0;
}

static int find_shard_folders(const char *path, struct dirent ***entries) {
    return (int)max64(scandir(path, entries, is_shard_folder, alphasort), 0);
}

static void free_entries(struct dirent **entries, int count) {
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
}

/* A report that was merged from shards gives way to them; a whole run's might be the newer. */
bool check_own_report_is_merged(const char *folder, error *err) {
    char *path = text_format("%s/report.json", folder);
    run_results own = {0};
    const bool merged =
        !read_report(&own, path, &(error){""}) || strstr(own.facts.command, " --shard");
    if (!merged)
        error_set(err, "%s holds both shards and a whole run's report; give %s, or %s/shard-*",
                  folder, path, folder);
    results_free(&own);
    free(path);
    return merged;
}

bool has_shard_folders(const char *folder) {
    struct dirent **entries = NULL;
    const int count = find_shard_folders(folder, &entries);
    free_entries(entries, count);
    return count > 0;
}

static bool find_reports(shard_list *list, const char *path, error *err) {
    struct dirent **entries = NULL;
    const int count = find_shard_folders(path, &entries);
    for (int i = 0; i < count; i++)
        add_report(list)->path = text_format("%s/%s", path, entries[i]->d_name);
    free_entries(entries, count);
    if (count == 0)
        add_report(list)->path = text_copy(path);
    return count == 0 || check_own_report_is_merged(path, err);
}

static int by_shard(const void *a, const void *b) {
    const int64_t first = ((const shard_report *)a)->results.facts.shard;
    const int64_t second = ((const shard_report *)b)->results.facts.shard;
    return (first > second) - (first < second);
}

static bool check_shards(const shard_list *list, error *err) {
    const run_facts *first = &list->items[0].results.facts;
    for (const shard_report *r = list->items + 1; r < list->items + list->count; r++) {
        const char *difference = facts_difference(first, &r->results.facts);
        if (difference)
            return FAIL(err, "%s and %s are not shards of one run: the %s differs",
                        list->items[0].path, r->path, difference);
        if (r->results.facts.shard == r[-1].results.facts.shard)
            return FAIL(err, "shard %" PRId64 " of %" PRId64 " is given twice: %s and %s",
                        r->results.facts.shard, first->shards, r[-1].path, r->path);
    }
    int64_t present = 0;
    while (present < (int64_t)list->count && list->items[present].results.facts.shard == present)
        present++;
    return present == first->shards ||
           FAIL(err, "shard %" PRId64 " of %" PRId64 " is missing", present, first->shards);
}

/* One case's results all lie in one shard, where they are in order. */
static int by_place(const void *a, const void *b) {
    const case_result *first = *(const case_result *const *)a;
    const case_result *second = *(const case_result *const *)b;
    if (first->index != second->index)
        return first->index < second->index ? -1 : 1;
    return ((uintptr_t)first > (uintptr_t)second) - ((uintptr_t)first < (uintptr_t)second);
}

static void add_hunt(hunt_totals *total, const hunt_totals *part) {
    *total = (hunt_totals){total->seconds > 0 ? total->seed : part->seed,
                           total->sieved + part->sieved,
                           total->judged + part->judged,
                           total->declined + part->declined,
                           total->failed + part->failed,
                           total->set_aside + part->set_aside,
                           max64(total->paths, part->paths),
                           fmax(total->seconds, part->seconds)};
}

/* The shards ran side by side, so the run took as long as the slowest. */
static void join(run_results *merged, const shard_list *list) {
    *merged = (run_results){.facts = list->items[0].results.facts, .complete = true};
    merged->facts.shards = 1;
    const case_result **cases = NULL;
    size_t count = 0;
    for (shard_report *r = list->items; r < list->items + list->count; r++) {
        merged->complete = merged->complete && r->results.complete;
        merged->trouble = merged->trouble ? merged->trouble : r->results.trouble;
        merged->seconds = fmax(merged->seconds, r->results.seconds);
        add_hunt(&merged->hunt, &r->results.hunt);
        for (size_t i = 0; i < r->results.count; i++) {
            cases = array_grow((void *)cases, count, sizeof(const case_result *));
            r->results.cases[i].change = NULL;
            cases[count++] = &r->results.cases[i];
        }
        r->results.count = 0;
    }
    if (count)
        qsort((void *)cases, count, sizeof(const case_result *), by_place);
    for (size_t i = 0; i < count; i++)
        results_add(merged, cases[i]);
    free((void *)cases);
    results_drop_repeats(merged);
}

bool merge_reports(run_results *merged, const char *const *paths, int count, error *err) {
    shard_list list = {0};
    bool sound = count > 0 || FAIL(err, "no report is given");
    for (int i = 0; sound && i < count; i++)
        sound = find_reports(&list, paths[i], err);
    for (size_t i = 0; sound && i < list.count; i++)
        sound = read_report(&list.items[i].results, list.items[i].path, err);
    if (sound)
        qsort(list.items, list.count, sizeof *list.items, by_shard);
    sound = sound && check_shards(&list, err);
    if (sound && list.count == 1) {
        *merged = list.items[0].results;
        list.items[0].results = (run_results){0};
    } else if (sound) {
        join(merged, &list);
    }
    for (size_t i = 0; i < list.count; i++) {
        results_free(&list.items[i].results);
        free(list.items[i].path);
    }
    free(list.items);
    return sound;
}
