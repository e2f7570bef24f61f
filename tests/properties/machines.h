/* Databases with random pasts, as several machines would have that tune the same few problems. */
#ifndef TESTS_PROPERTIES_MACHINES_H
#define TESTS_PROPERTIES_MACHINES_H

#include "kernels/model/family.h"
#include "tests/properties/property.h"

typedef struct {
    family *family;
    shape shapes[3];
    config configs[5];
} subject;

typedef struct {
    rng *rng;
    const char *folder;
    bool orderly; /* One revision, driver and interconnect, no pins, and what fails on one machine fails on all. */
    subject subjects[3]; /* The last is another revision of the one before it. */
    int database_count;
} fleet;

fleet fleet_create(rng *rng, bool orderly);
void fleet_free(fleet *fleet);

/* Each gives a path. The first does not exist yet; the second has runs, trials, decisions and reports. */
const char *fleet_new_database(fleet *fleet);
const char *fleet_draw_machine(fleet *fleet);

#endif
