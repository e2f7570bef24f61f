/* Choosing a winner by hand. */
#ifndef API_WINNERS_PINS_H
#define API_WINNERS_PINS_H

#include <jansson.h>

#include "api/winners/selector.h"

typedef enum {
    PIN_SET,
    PIN_CLEAR,
    PIN_ROLL_BACK,
    PIN_ACTION_COUNT
} pin_action;
extern const char *const pin_action_names[PIN_ACTION_COUNT]; /* "pin", "unpin", "rollback" */

typedef struct {
    pin_action action;
    const char *config; /* For PIN_SET, as it was typed. NULL means the winner. */
} pin_change;

/* Gives the winner afterwards, as {"family", "gpu", "shape", "config", "time_us", "pinned"}. */
json_t *pins_apply(store *store, const family *family, const winner_selector *selector, pin_change change, error *err);

#endif
