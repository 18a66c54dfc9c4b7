/* The cases that a level makes for any operation, from its dimensions and keys. */
#ifndef SUITES_PLAN_GENERATED_H
#define SUITES_PLAN_GENERATED_H

#include "suites/plan/contracts.h"
#include "suites/plan/suite_file.h"

/* The second are few and large. They come last, so that they can run side by side. */
typedef enum level_part { USUAL_CASES, LIMIT_CASES } level_part;

/* `is_named` says that a --case asks for the operation, which then has the level to itself. */
void generate_level(int level, level_part part, const case_pins *pins, bool is_named,
                    case_visitor *visit, void *context);

#endif
