noinst_LTLIBRARIES += libdevice.la
libdevice_la_SOURCES = \
	%D%/binding.cpp \
	%D%/binding.hpp \
	%D%/cuda_abi.hpp \
	%D%/cuda_library.cpp \
	%D%/cuda_library.hpp \
	%D%/cuda_pointers.cpp \
	%D%/cuda_pointers.hpp \
	%D%/cuda_runtime.cpp \
	%D%/cuda_runtime.hpp \
	%D%/devices.cpp \
	%D%/devices.hpp \
	%D%/discovery.cpp \
	%D%/discovery.hpp \
	%D%/exports.cpp \
	%D%/exports.hpp \
	%D%/flag_station.cpp \
	%D%/flag_station.hpp \
	%D%/gpu.hpp \
	%D%/hip_abi.hpp \
	%D%/hip_library.cpp \
	%D%/hip_library.hpp \
	%D%/hip_runtime.cpp \
	%D%/hip_runtime.hpp \
	%D%/inventory.cpp \
	%D%/inventory.hpp \
	%D%/launcher.cpp \
	%D%/launcher.hpp \
	%D%/layout_copies.cpp \
	%D%/layout_copies.hpp \
	%D%/loan.hpp \
	%D%/mappings.cpp \
	%D%/mappings.hpp \
	%D%/pool.cpp \
	%D%/pool.hpp \
	%D%/queue.cpp \
	%D%/queue.hpp \
	%D%/registrations.cpp \
	%D%/registrations.hpp \
	%D%/run_tables.cpp \
	%D%/run_tables.hpp \
	%D%/runtime.cpp \
	%D%/runtime.hpp
libdevice_la_LIBADD = -ldl -lpthread
