/* libFuzzer's entry. STRATA_FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_target_named(getenv("STRATA_FUZZ_TARGET"))(bytes_at(data, size));
    return 0;
}
