/* A .NET assembly, as the holder of its own portable PDB. */
#ifndef STRATA_SYMBOLS_ASSEMBLY_H
#define STRATA_SYMBOLS_ASSEMBLY_H

#include "base/arena.h"
#include "base/bytes.h"

/* Expands it into the arena. `*ret` is empty if the image has none. */
MUST_CHECK strata_error *assembly_embedded_pdb(struct bytes image, struct arena *arena,
                                               struct bytes *ret);

#endif
