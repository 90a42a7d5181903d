/* Turns Open MPI's description of a datatype into a layout, which the datatype then carries as an
 * attribute: that way it goes when the datatype goes, and never keeps it alive. */
#include "mca/component.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int keyval = MPI_KEYVAL_INVALID;
/* Predefined datatypes outlive the attribute system. Only the padded pairs get here. */
static gpu_tuned_layout* predefined_layouts[OMPI_DATATYPE_MAX_PREDEFINED];

/* Finding an attribute takes a lock and a hash table, so this stands in front. An entry is filled
 * and read under `mutex`. It is emptied without, since Open MPI may hold a lock of its own then. */
typedef struct {
    _Atomic(const ompi_datatype_t*) type;
    gpu_tuned_layout* layout;
} recent_layout;
enum { RECENT_BITS = 5 };
static recent_layout recent_layouts[1 << RECENT_BITS];

static recent_layout* recent_layout_of(const ompi_datatype_t* type) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &recent_layouts[(uintptr_t)type * golden_ratio >> (64 - RECENT_BITS)];
}

static const dt_type_desc_t* entries_of(const opal_datatype_t* type) {
    return type->opt_desc.used > 0 ? &type->opt_desc : &type->desc;
}

static gpu_tuned_vector vector_of(const ddt_elem_desc_t* blocks) {
    return (gpu_tuned_vector){
        .displacement = blocks->disp,
        .stride = blocks->extent,
        .block_bytes = blocks->blocklen * opal_datatype_basicDatatypes[blocks->common.type]->size,
        .count = blocks->count,
    };
}

void gpu_tuned_describe_datatype(void* datatype, gpu_tuned_datatype* description) {
    const opal_datatype_t* type = &((ompi_datatype_t*)datatype)->super;
    description->size = type->size;
    description->lower_bound = type->lb;
    description->extent = type->ub - type->lb;
    description->true_lower_bound = type->true_lb;
    description->true_extent = type->true_ub - type->true_lb;
    description->predefined = ompi_datatype_is_predefined(datatype);
    description->dense = (type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0;
    description->is_vector = !description->predefined && entries_of(type)->used == 1 &&
                             (entries_of(type)->desc->elem.common.flags & OPAL_DATATYPE_FLAG_DATA);
    description->vector =
        description->is_vector ? vector_of(&entries_of(type)->desc->elem) : (gpu_tuned_vector){0};
}

static gpu_tuned_layout* map_entries(const dt_elem_desc_t* entry, const dt_elem_desc_t* end,
                                     ptrdiff_t extent);

/* A loop's body follows it and ends with an entry of its own; `items` counts body and end. */
static bool append_loop(gpu_tuned_layout* layout, const dt_elem_desc_t* entry) {
    gpu_tuned_layout* body = map_entries(entry + 1, entry + entry->loop.items, entry->loop.extent);
    const bool appended = body != NULL && gpu_tuned_layout_append_loop(
                                              layout, body, entry->loop.loops) == GPU_TUNED_OK;
    gpu_tuned_layout_destroy(body);
    return appended;
}

static bool append_blocks(gpu_tuned_layout* layout, const ddt_elem_desc_t* blocks) {
    const gpu_tuned_vector vector = vector_of(blocks);
    return gpu_tuned_layout_append(layout, vector.displacement, vector.block_bytes, vector.count,
                                   vector.stride) == GPU_TUNED_OK;
}

static gpu_tuned_layout* map_entries(const dt_elem_desc_t* entry, const dt_elem_desc_t* end,
                                     ptrdiff_t extent) {
    gpu_tuned_layout* layout = gpu_tuned_layout_create(extent);
    for (bool whole = true; layout != NULL && entry < end; ++entry) {
        if (entry->elem.common.type == OPAL_DATATYPE_LOOP) {
            whole = append_loop(layout, entry);
            entry += entry->loop.items;
        } else if (entry->elem.common.flags & OPAL_DATATYPE_FLAG_DATA) {
            whole = append_blocks(layout, &entry->elem);
        }
        if (!whole) {
            gpu_tuned_layout_destroy(layout);
            return NULL;
        }
    }
    return layout;
}

static gpu_tuned_layout* flatten(const opal_datatype_t* type) {
    const dt_type_desc_t* entries = entries_of(type);
    return map_entries(entries->desc, entries->desc + entries->used, type->ub - type->lb);
}

static int on_datatype_freed(MPI_Datatype type, int key, void* layout, void* state) {
    (void)key, (void)state;
    const ompi_datatype_t* expected = type;
    atomic_compare_exchange_strong(&recent_layout_of(type)->type, &expected, NULL);
    gpu_tuned_layout_destroy(layout);
    return MPI_SUCCESS;
}

static gpu_tuned_layout* attached_layout(ompi_datatype_t* type) {
    const ompi_attribute_fn_ptr_union_t on_delete = {.attr_datatype_delete_fn = on_datatype_freed};
    if (keyval == MPI_KEYVAL_INVALID &&
        gpu_tuned_create_keyval(TYPE_ATTR, on_delete, &keyval) != OMPI_SUCCESS) {
        return NULL;
    }
    void* known = NULL;
    int found = 0;
    if (ompi_attr_get_c(type->d_keyhash, keyval, &known, &found) == OMPI_SUCCESS && found) {
        return known;
    }
    gpu_tuned_layout* layout = flatten(&type->super);
    if (layout != NULL &&
        ompi_attr_set_c(TYPE_ATTR, type, &type->d_keyhash, keyval, layout, false) != OMPI_SUCCESS) {
        gpu_tuned_layout_destroy(layout);
        return NULL;
    }
    return layout;
}

static gpu_tuned_layout* predefined_layout(const ompi_datatype_t* type) {
    if (predefined_layouts[type->id] == NULL) {
        predefined_layouts[type->id] = flatten(&type->super);
    }
    return predefined_layouts[type->id];
}

const gpu_tuned_layout* gpu_tuned_layout_of(void* datatype) {
    ompi_datatype_t* type = datatype;
    const bool locks = opal_using_threads();
    if (locks) {
        pthread_mutex_lock(&mutex);
    }
    recent_layout* recent = recent_layout_of(type);
    if (recent->type != type) {
        recent->layout =
            ompi_datatype_is_predefined(type) ? predefined_layout(type) : attached_layout(type);
        recent->type = recent->layout != NULL ? type : NULL;
    }
    const gpu_tuned_layout* layout = recent->layout;
    if (locks) {
        pthread_mutex_unlock(&mutex);
    }
    return layout;
}

void* gpu_tuned_packed_datatype(size_t bytes) {
    ompi_datatype_t* type = ompi_datatype_create(3);
    if (type != NULL && (ompi_datatype_add(type, MPI_BYTE, bytes, 0, 1) != OMPI_SUCCESS ||
                         ompi_datatype_commit(&type) != OMPI_SUCCESS)) {
        OBJ_RELEASE(type);
        return NULL;
    }
    return type;
}

void gpu_tuned_retain(void* object) { OBJ_RETAIN(object); }

void gpu_tuned_release(void* object) { OBJ_RELEASE(object); }

void gpu_tuned_free_datatype_keyval(void) {
    if (keyval != MPI_KEYVAL_INVALID) {
        ompi_attr_free_keyval(TYPE_ATTR, &keyval, false);
    }
}

void gpu_tuned_datatypes_close(void) {
    for (size_t id = 0; id < OMPI_DATATYPE_MAX_PREDEFINED; ++id) {
        gpu_tuned_layout_destroy(predefined_layouts[id]);
        predefined_layouts[id] = NULL;
    }
    for (size_t i = 0; i < 1 << RECENT_BITS; ++i) {
        recent_layouts[i].type = NULL;
    }
    keyval = MPI_KEYVAL_INVALID;
}
