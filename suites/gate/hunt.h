/* A search over fresh cases, under the contracts that the plan has. See docs/hunt.md. */
#ifndef SUITES_GATE_HUNT_H
#define SUITES_GATE_HUNT_H

#include "suites/gate/checks.h"

/* For the request's seconds if it asks for a hunt, and L3's fixed draws if it has that level. */
void hunt_if_asked(run_state *job);

#endif
