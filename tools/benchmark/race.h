/* Runs one heat: every entry and every peer on the same buffers, verified first, then timed in turns. */
#ifndef TOOLS_BENCHMARK_RACE_H
#define TOOLS_BENCHMARK_RACE_H

#include "tools/benchmark/lineup.h"
#include "tuner/measure/rig.h"

/* Times the winner by itself. */
bool race_alone(const rig *rig, const lineup *lineup, heat *heat, error *err);

/* Another shape's winner that is illegal or wrong here is left out. For the heat's own, that is an error. */
bool race_run(const rig *rig, const lineup *lineup, const peer_group *peers, heat *heat, error *err);

#endif
