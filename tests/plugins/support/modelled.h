/* A call's factors as the reference takes them, so that a plug-in can imitate a tensor core. */
#ifndef TESTS_PLUGINS_SUPPORT_MODELLED_H
#define TESTS_PLUGINS_SUPPORT_MODELLED_H

#include "mxcheck/plugin.h"
#include "reference/sum/model.h"

/* Fails, giving the reason, where the schedule cannot apply to the call. */
const char *model_for_call(model *m, const char *schedule_name, const mxc_call *call);

/* Writes d, and its scales if it has any. */
void run_model(const model *m, const mxc_call *call);

#endif
