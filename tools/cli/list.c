/* mxcheck list */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "mxcheck/recipes.h"
#include "reference/define/format.h"
#include "reports/console.h"
#include "suites/gate/run_context.h"
#include "suites/ops/catalogue.h"
#include "tools/cli/commands.h"

/* At the default keys, and at sizes that tell the dimensions apart. */
static void print_tensors(const operation *op) {
    static const int64_t sizes[MAX_DIMENSIONS] = {128, 384, 256};
    planned_case planned = {.c = case_of(op)};
    memcpy(planned.c.size, sizes, strlen(op->dimensions) * sizeof *sizes);
    planned.c.shape_kind = SHAPE_GIVEN;
    if (!case_complete(&planned.c, &(error){""}))
        return;
    case_data data;
    case_data_open(&data, &planned, 0);
    say("\nTensors, in order, with the default keys and shape=%s\n",
        text_intern(shape_text(sizes, (int)strlen(op->dimensions))));
    for (const tensor_spec *t = data.tensors.spec; t < data.tensors.spec + data.tensors.count;
         t++) {
        int64_t shape[MAX_SPEC_RANK];
        const int rank = spec_shape(t, shape);
        say("    %-7s %-15s %-6s %s\n", t->is_output ? "output" : "input", t->name,
            format_of(t->format)->name, text_intern(shape_text(shape, rank)));
    }
    case_data_close(&data);
    case_free(&planned.c);
}

static void print_operation(const operation *op) {
    say("%s: %s\n\nKeys, each with its default first\n    %-12s", op->name, op->summary, "shape");
    for (const char *dimension = op->dimensions; *dimension; dimension++)
        say("%c%c", *dimension, dimension[1] ? 'x' : '\n');
    for (const key_spec *k = op->keys; k->name; k++) {
        say("    %-12s%s", k->name, k->default_value);
        for (int i = 0; key_listed(k, i); i++)
            if (strcmp(key_listed(k, i), k->default_value) != 0)
                say(" %s", key_listed(k, i));
        if (k->others)
            say(" %s", k->others);
        say_line("");
    }
    print_tensors(op);
    say("\n`mxcheck list --level L1 --case %s` shows its cases.\n", op->name);
}

static void print_recipe(const mxc_recipe *recipe) {
    say("  %s: %s, %s\n", recipe->name, format_of(recipe->format)->name,
        recipe->rule ? recipe->rule : "two levels");
    for (int platform = 0; mxc_platform_name(platform); platform++) {
        const mxc_recipe_kernels *chosen = mxc_recipe_on(recipe, platform);
        say("    %-12s%-10s%-10s%s\n", recipe->emulated ? "any" : mxc_platform_name(platform),
            chosen->cast, chosen->gemm, chosen->why);
        if (recipe->emulated)
            break;
    }
}

static bool list_kernels(const char *plugin, error *err) {
    kernel_set set;
    const bool loaded = kernel_set_load(&set, plugin, err);
    for (int i = 0; loaded && i < set.count; i++)
        say("%s  %-11s %-22s on %s\n", i ? "" : "Kernels\n", text_interned(set.kernels[i].name),
            set.kernels[i].op, device_kind_name(set.kernels[i].device));
    kernel_set_free(&set);
    return loaded;
}

static void list_operations(void) {
    say_line("Operations");
    for (int i = 0; operation_at(i); i++)
        say("  %-22s %s\n", operation_at(i)->name, operation_at(i)->summary);
    say_line("\n`mxcheck list OPERATION` shows the keys of one. There are also lists of data, "
             "recipes and kernels.");
}

char *list_topics(void) {
    char *topics = text_copy("data, recipes, kernels");
    for (int i = 0; operation_at(i); i++)
        text_append(&topics, ", %s", operation_at(i)->name);
    return topics;
}

static bool list_topic(const char *topic, const char *plugin, error *err) {
    if (!topic) {
        list_operations();
    } else if (strcasecmp(topic, "kernels") == 0) {
        return list_kernels(plugin, err);
    } else if (strcasecmp(topic, "data") == 0) {
        say_line("Data, and the faults that each is for");
        for (int i = 0; i < PATTERN_COUNT; i++)
            say("  %-15s %s\n", patterns[i].name, patterns[i].purpose);
    } else if (strcasecmp(topic, "recipes") == 0) {
        say_line("Recipes, with the cast and the product that PyTorch takes on each platform");
        for (int i = 0; mxc_recipe_at(i); i++)
            print_recipe(mxc_recipe_at(i));
    } else if (operation_named(topic)) {
        print_operation(operation_named(topic));
    } else {
        char *topics = list_topics();
        error_set(err, "there is no list of '%s'; choose from %s%s", topic, topics,
                  text_suggestion(topic, topics));
        free(topics);
        return false;
    }
    return true;
}

static bool list_cases(const options *o, error *err) {
    plan p;
    /* What it prints is for scripts too, and so has only cases. */
    const bool planned = make_plan(&p, &o->run.chosen, stderr, err);
    for (size_t i = 0; planned && i < p.count; i++) {
        if (o->digests)
            say("%016" PRIx64 " %016" PRIx64 " ", p.cases[i].digests.inputs,
                p.cases[i].digests.expected);
        say_line(p.cases[i].c.text);
    }
    plan_free(&p);
    return planned;
}

int command_list(const options *o, error *err) {
    const selection *chosen = &o->run.chosen;
    if (o->digests && !chosen->golden) {
        error_set(err, "--digests needs --golden FILE");
        return EXIT_UNCHECKED;
    }
    /* The operations of --op stand in for a --case. */
    const int cases = o->topic && chosen->definitions.count ? 0 : chosen->cases.count;
    const bool chooses_cases = chosen->level != NO_LEVEL || cases || chosen->inputs.count ||
                               chosen->suite || chosen->golden || chosen->contracts ||
                               chosen->skips.count;
    if (chooses_cases && o->topic) {
        error_set(err, "to list the cases of an operation, give it as --case %s", o->topic);
        return EXIT_UNCHECKED;
    }
    const char *topic = o->topic || !o->run.plugin ? o->topic : "kernels";
    const bool listed = chooses_cases ? list_cases(o, err) : list_topic(topic, o->run.plugin, err);
    return listed ? EXIT_PASSED : EXIT_UNCHECKED;
}
