/*
 * Real Slurm daemons, in user and network namespaces that the test program enters for good. Nodes n1 and n2 have a GPU
 * of the type alpha, and n3 one of the type beta; the test driver names each node's card accordingly.
 */
#ifndef TESTS_TUNER_NIGHTLY_DAEMONS_H
#define TESTS_TUNER_NIGHTLY_DAEMONS_H

/* For cmocka's group. */
int slurm_start(void **state);
int slurm_stop(void **state);

/* Skips the test of an ordinary user who may not make namespaces. For root, that fails the group. */
void require_slurm(void **state);

#endif
