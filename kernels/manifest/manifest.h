/* Turns a manifest into a family; docs/manifest.md defines the format. Errors name the file, the line and the cause. */
#ifndef KERNELS_MANIFEST_MANIFEST_H
#define KERNELS_MANIFEST_MANIFEST_H

#include "base/array.h"
#include "base/embedded.h"
#include "kernels/model/family.h"

/* What a draft has in place of an expression that only its user can know. */
#define MANIFEST_BLANK "TODO"

typedef ARRAY(error) mistake_list;

/*
 * From a manifest or a T1 file on disk, with its sources beside it. Unless `earlier` is NULL it reads on after a
 * mistake: `err` is then the last one, and those before it are added to `earlier`.
 */
family *manifest_examine(const char *path, mistake_list *earlier, error *err);

/* The same, with `files` in place of the disk. */
family *manifest_load_embedded(const embedded_file *files, const char *path, mistake_list *earlier, error *err);

/*
 * From `family->revision`, which is {"manifest": {...}, "sources": {"path": "digest", ...}}. The result answers
 * lookups and gives the same plans and fingerprints, but has no source text to compile. A manifest with no `steps`
 * needs no sources, buffers or reference.
 */
family *manifest_load_revision(const char *revision, error *err);

#endif
