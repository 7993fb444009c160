/* Reads the names that Visual C++ gives to the linker, such as ?push@?$Stack@H@@QEAAXH@Z. */
#ifndef STRATA_SYMBOLS_MSVC_NAME_H
#define STRATA_SYMBOLS_MSVC_NAME_H

#include "base/buffer.h"

/* Appends the qualified name, here Stack<int>::push. False if it is not understood, or nests or
 * expands beyond all reason; nothing is appended then. */
bool msvc_name_read(struct bytes mangled, struct buffer *out);

#endif
