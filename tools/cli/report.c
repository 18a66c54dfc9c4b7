/* mxcheck report */
#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "reports/console.h"
#include "reports/files.h"
#include "reports/merge.h"
#include "suites/gate/gate.h"
#include "tools/cli/commands.h"

static bool prepare_target(const options *o, error *err) {
    if (!o->run.report)
        return true;
    char *target = text_format("%s/report.json", o->run.report);
    bool reads_file = false;
    bool reads_folder = false;
    for (int i = 0; i < o->reports.count; i++) {
        reads_file |= is_same_file(o->reports.items[i], target);
        reads_folder |= is_same_file(o->reports.items[i], o->run.report);
    }
    free(target);
    if (reads_folder && !reads_file && has_shard_folders(o->run.report))
        return check_own_report_is_merged(o->run.report, err) && remove_reports(o->run.report, err);
    if (!reads_file && !(reads_folder && has_report(o->run.report)))
        return prepare_report_folder(o->run.report, err);
    return o->reports.count == 1 ||
           FAIL(err, "--report %s would replace one of the shards", o->run.report);
}

static void print_failures(const run_results *results, bool verbose) {
    run_results so_far = {.cases = results->cases};
    while (so_far.count < results->count) {
        so_far.verdicts[results->cases[so_far.count++].verdict]++;
        console_case(&so_far, verbose);
    }
}

int command_report(const options *o, error *err) {
    run_request request = o->run;
    request.finds = o->out;
    gate g = {0};
    int status = EXIT_UNCHECKED;
    if (check_baseline_is_safe(&o->run, err) && prepare_target(o, err) &&
        gate_open(&g, &request, err) &&
        merge_reports(&g.results, o->reports.items, o->reports.count, err)) {
        print_failures(&g.results, o->run.verbose);
        status = gate_conclude(&g, err);
    }
    gate_close(&g);
    return status;
}
