/* mxcheck list */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "mxcheck/recipes.h"
#include "reference/define/format.h"
#include "reports/console.h"
#include "suites/gate/run_context.h"
#include "suites/ops/catalogue.h"
#include "tools/cli/commands.h"

static void print_operation(const operation *op) {
    say("  %s: %s\n", op->name, op->summary);
    for (const key_spec *k = op->keys; k->name; k++) {
        say("    %-12s%s", k->name, k->default_value);
        for (int i = 0; key_listed(k, i); i++)
            if (strcmp(key_listed(k, i), k->default_value) != 0)
                say(" %s", key_listed(k, i));
        if (k->others)
            say(" %s", k->others);
        say_line("");
    }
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

static bool list_everything(const options *o, error *err) {
    kernel_set set;
    const bool loaded = kernel_set_load(&set, o->run.plugin, err);
    if (loaded) {
        say_line("Operations and their keys, default first; each also has a shape, usually "
                 "ROWSxCOLUMNS");
        for (int i = 0; operation_at(i); i++)
            print_operation(operation_at(i));
        say_line("\nData, and the faults that each is for");
        for (int i = 0; i < PATTERN_COUNT; i++)
            say("  %-12s%s\n", patterns[i].name, patterns[i].purpose);
        say_line("\nRecipes, with the cast and the product that PyTorch takes on each platform");
        for (int i = 0; mxc_recipe_at(i); i++)
            print_recipe(mxc_recipe_at(i));
        say_line("\nKernels");
        for (int i = 0; i < set.count; i++) {
            char *name = text_printable(set.kernels[i].name);
            say("  %-11s %-22s on %s\n", name, set.kernels[i].op,
                device_kind_name(set.kernels[i].device));
            free(name);
        }
    }
    kernel_set_free(&set);
    return loaded;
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
    const bool chooses_cases = chosen->level != NO_LEVEL || chosen->cases.count ||
                               chosen->inputs.count || chosen->suite || chosen->golden ||
                               chosen->contracts || chosen->skips.count;
    return (chooses_cases ? list_cases(o, err) : list_everything(o, err)) ? EXIT_PASSED
                                                                          : EXIT_UNCHECKED;
}
