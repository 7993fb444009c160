#include "model/faults.h"

#include <inttypes.h>
#include <stdio.h>

strata_error *faults_report(const struct fault *faults, const struct fault_kind *kinds,
                            size_t count, const char *place, struct notes *notes)
{
    for (size_t i = 0; i < count; i++) {
        if (!faults[i].count)
            continue;
        char more[64] = "";
        if (faults[i].count > 1)
            snprintf(more, sizeof more, " (and %" PRIu64 " more)", faults[i].count - 1);
        TRY(notes_add(notes, kinds[i].note, "%s, at %s %" PRIu64 "%s: %s.", kinds[i].what, place,
                      faults[i].first_place, more, kinds[i].effect));
    }
    return NULL;
}
