include_HEADERS = %D%/mpi_gpu_tuned.h %D%/mpi_gpu_tuned_stream.h
