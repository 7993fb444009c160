/* What a trace says about the symbol file that belongs to a module. Only a file that carries the
 * same identity is ever used. */
#ifndef STRATA_SYMBOLS_IDENTITY_H
#define STRATA_SYMBOLS_IDENTITY_H

#include "base/arena.h"
#include "base/bytes.h"

enum symbol_kind {
    SYMBOLS_NONE,
    SYMBOLS_NATIVE_PDB, /* for native, NGEN or ReadyToRun code */
    SYMBOLS_IL_PDB,     /* a Windows or a portable PDB of an assembly's IL */
    SYMBOLS_R2R_MAP,
    SYMBOLS_ELF,
};

enum { MAX_ID_SIZE = 32, ID_TEXT_SIZE = 2 * MAX_ID_SIZE + 9 };

/* The texts come from a trace, so they may be anything. */
struct symbol_identity {
    enum symbol_kind kind;
    const char *name;        /* the PDB's or map's name or path; for ELF, the debug link or NULL */
    const char *image_path;  /* where the module was loaded from; may be NULL */
    uint8_t id[MAX_ID_SIZE]; /* a GUID as stored, a map's signature or a build id; then zeros */
    uint32_t id_size;
    uint32_t age; /* of a PDB; the format version of a map */
    /* The recording has no id, so any file of that name and kind is taken, but never from a store
     * or a server. The caller says that it could not be checked. */
    bool is_by_name;
};

/* Sets the id from hex digits in stored order. False if it is no such text, or all zeros. */
bool identity_parse_id(struct symbol_identity *identity, struct bytes hex);
/* As symbol stores write it: for a PDB, the GUID and then the age. Returns `text`. */
char *identity_format(const struct symbol_identity *identity, char text[ID_TEXT_SIZE]);
/* The last component of a path from a trace, or NULL if that could not be a file's name. */
const char *safe_file_name(const char *path);
/* What to call the file in a message. */
const char *identity_file_name(const struct symbol_identity *identity);

/* NAME/INDEX/NAME: where a symbol store keeps a file. Neither part can lead out of the store. */
struct store_key {
    const char *name, *index;
};

enum { MAX_STORE_KEYS = 2 };

struct store_keys {
    struct store_key items[MAX_STORE_KEYS]; /* the likeliest first */
    size_t count;
};

MUST_CHECK strata_error *identity_store_keys(const struct symbol_identity *identity,
                                             struct arena *arena, struct store_keys *ret);

#endif
