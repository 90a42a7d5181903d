/* Preloaded, it makes Open MPI look like a release of another series. */
__attribute__((visibility("default"))) const char ompi_version_string[] = "9.1.2";
