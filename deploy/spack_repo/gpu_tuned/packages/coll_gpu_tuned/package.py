# Spack's modules exist only within Spack.
# mypy: disable-error-code="import", allow-subclassing-any
import os

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.packages.openmpi.package import Openmpi

from spack.package import (
    EnvironmentModifications,
    any_combination_of,
    depends_on,
    join_path,
    license,
    requires,
    resource,
    variant,
    version,
)

AMD_TARGETS = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100")


class CollGpuTuned(AutotoolsPackage):
    """An Open MPI component that runs every collective on GPU and host buffers."""

    # The tarball of "make dist", which has no fixed checksum.
    url = f"file://{os.getcwd()}/coll-gpu-tuned-0.1.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.1.0")

    # Not ROCmPackage and CudaPackage, since the build needs neither toolkit.
    variant("rocm", default=True, description="Build kernels for AMD GPUs")
    variant("cuda", default=True, description="Build kernels for NVIDIA GPUs")
    variant(
        "amdgpu_target",
        values=any_combination_of(*AMD_TARGETS),
        when="+rocm",
        description="The AMD GPUs to build kernels for, if not all",
    )

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11@2:", type="build")
    depends_on("fmt@8.1:", type="build")
    depends_on("rapidjson@1.1:", type="build")
    depends_on("llvm@22 +clang +lld targets=amdgpu", type="build", when="+rocm")
    depends_on("llvm@22 +clang targets=nvptx", type="build", when="+cuda")
    depends_on("hwloc@2.1:")
    # Its internal headers include those of hwloc, libevent and PMIx.
    depends_on("openmpi@4.1:6.0 ~internal-hwloc ~internal-libevent ~internal-pmix", type=("build", "link", "run"))

    # Spack installs Open MPI without those headers, so they come from the source of the same release.
    for release, download in Openmpi.versions.items():
        if str(release).startswith(("4.1.", "5.0.", "6.0.")) and "sha256" in download:
            resource(
                name="openmpi",
                url=f"https://download.open-mpi.org/release/open-mpi/v{release.up_to(2)}/openmpi-{release}.tar.bz2",
                sha256=download["sha256"],
                placement="openmpi-source",
                when=f"^openmpi@={release}",
            )

    build_targets = ["product"]

    def kernel_compiler(self, vendor: str) -> str:
        return str(join_path(self.spec["llvm"].prefix.bin, "clang++")) if self.spec.satisfies(vendor) else "no"

    def configure_args(self) -> list[str]:
        args = [
            f"--with-ompi={self.spec['openmpi'].prefix}",
            f"--with-ompi-source={join_path(self.stage.source_path, 'openmpi-source')}",
            f"AMD_CXX={self.kernel_compiler('+rocm')}",
            f"NVIDIA_CXX={self.kernel_compiler('+cuda')}",
            # Open MPI's package may have set it, and configure takes only one of this and --with-ompi.
            "MPICC=",
        ]
        if self.spec.satisfies("+rocm") and not self.spec.satisfies("amdgpu_target=none"):
            args.append(f"--with-amd-targets={','.join(self.spec.variants['amdgpu_target'].value)}")
        return args

    # As in deploy/modulefile.in, which gives the reasons.
    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        path = "OMPI_MCA_mca_base_component_path"
        env.prepend_path(path, self.prefix.lib.openmpi)
        env.append_path(path, "SYSTEM_DEFAULT")
        env.append_path(path, "USER_DEFAULT")
        if self.spec.satisfies("^openmpi@5:"):
            env.set("PMIX_MCA_mca_base_component_path", ":")
