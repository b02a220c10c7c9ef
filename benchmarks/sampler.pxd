cdef extern from "Python.h" nogil:
    int PyGILState_Check()

cdef extern from * nogil:
    """
    static __thread volatile int thread_role __attribute__((tls_model("initial-exec")));
    #define add_one(count) __atomic_fetch_add(count, 1, __ATOMIC_RELAXED)
    """
    int thread_role
    void add_one(long* count)
