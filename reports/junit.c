#include <inttypes.h>
#include <stdlib.h>

#include "reports/console.h"
#include "reports/files.h"
#include "reports/markup.h"

static void put_case(markup xml, const case_result *result) {
    tag_open(xml, "testcase");
    put_attribute(xml, "classname", "%s.%s", result->kernel, result->op);
    put_attribute(xml, "name", "%s", result->text);
    put_attribute(xml, "time", "%.3f", result->seconds);
    if (result->verdict == VERDICT_UNSUPPORTED) {
        tag_open(xml, "skipped");
        put_attribute(xml, "message", "%s", result->reason);
        tag_close(xml);
    } else if (result->verdict != VERDICT_PASS) {
        char *details = describe_failure(result);
        tag_open(xml, result->verdict == VERDICT_FAIL ? "failure" : "error");
        put_attribute(xml, "message", "%s",
                      result->reason ? result->reason : "outputs differ from the reference");
        put_text(xml, "%s", details);
        tag_close(xml);
        free(details);
    }
    tag_close(xml);
}

/* Skipped tests look green in CI, so a run that could not check gets an error of its own. */
static void put_unchecked(markup xml, const run_results *results) {
    tag_open(xml, "testcase");
    put_attribute(xml, "classname", "%s", "mxcheck");
    put_attribute(xml, "name", "%s", "everything asked for was checked");
    tag_open(xml, "error");
    put_attribute(xml, "message", "%s", results->unchecked);
    tag_close(xml);
    tag_close(xml);
}

static void put_property(markup xml, const char *name, const char *value) {
    tag_open(xml, "property");
    put_attribute(xml, "name", "%s", name);
    put_attribute(xml, "value", "%s", value);
    tag_close(xml);
}

void write_junit(FILE *stream, const run_results *results) {
    const size_t unchecked = results->unchecked != NULL;
    markup xml = markup_start(stream);
    xmlTextWriterSetIndent(xml, 1);
    xmlTextWriterStartDocument(xml, NULL, "UTF-8", NULL);
    tag_open(xml, "testsuites");
    tag_open(xml, "testsuite");
    put_attribute(xml, "name", "%s", "mxcheck");
    put_attribute(xml, "tests", "%zu", results->count + unchecked);
    put_attribute(xml, "failures", "%zu", results->verdicts[VERDICT_FAIL]);
    put_attribute(xml, "errors", "%zu", results->verdicts[VERDICT_ERROR] + unchecked);
    put_attribute(xml, "skipped", "%zu", results->verdicts[VERDICT_UNSUPPORTED]);
    put_attribute(xml, "time", "%.3f", results->seconds);
    tag_open(xml, "properties");
    put_property(xml, "generator", results->generator);
    put_property(xml, "command", results->command);
    put_property(xml, "device", results->device);
    tag_close(xml);
    for (size_t i = 0; i < results->count; i++)
        put_case(xml, &results->cases[i]);
    if (unchecked)
        put_unchecked(xml, results);
    xmlTextWriterEndDocument(xml);
    xmlFreeTextWriter(xml);
}
