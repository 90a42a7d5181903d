/* Idle objects of one class, which derives from opal_list_item_t. Not an opal_free_list_t, whose
 * inline code needs the compiler flags of Open MPI's own build. */
#ifndef GPU_TUNED_OBJECT_POOL_H
#define GPU_TUNED_OBJECT_POOL_H

#include "mca/open_mpi.h"

typedef struct {
    opal_class_t* class;
    opal_list_item_t* idle;
    opal_mutex_t mutex;
} gpu_tuned_object_pool;

static inline void gpu_tuned_pool_open(gpu_tuned_object_pool* pool, opal_class_t* class) {
    pool->class = class;
    OBJ_CONSTRUCT(&pool->mutex, opal_mutex_t);
}

/* Null if there is no memory. */
static inline void* gpu_tuned_pool_take(gpu_tuned_object_pool* pool) {
    OPAL_THREAD_LOCK(&pool->mutex);
    opal_list_item_t* object = pool->idle;
    if (object != NULL) {
        pool->idle = (opal_list_item_t*)object->opal_list_next;
    }
    OPAL_THREAD_UNLOCK(&pool->mutex);
    return object != NULL ? (void*)object : opal_obj_new(pool->class);
}

static inline void gpu_tuned_pool_return(gpu_tuned_object_pool* pool, void* object) {
    OPAL_THREAD_LOCK(&pool->mutex);
    ((opal_list_item_t*)object)->opal_list_next = pool->idle;
    pool->idle = object;
    OPAL_THREAD_UNLOCK(&pool->mutex);
}

static inline void gpu_tuned_pool_close(gpu_tuned_object_pool* pool) {
    while (pool->idle != NULL) {
        opal_list_item_t* object = pool->idle;
        pool->idle = (opal_list_item_t*)object->opal_list_next;
        OBJ_RELEASE(object);
    }
    OBJ_DESTRUCT(&pool->mutex);
}

#endif
