#include "cluster.hpp"

#include <smpi/smpi.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <simgrid/s4u.hpp>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "common/rounding.hpp"
#include "model.hpp"

// Without smpirun, SimGrid 3.32 leaves a placeholder in MPI_COMM_WORLD, on which messages can
// overtake each other. The library exports the way to the real one, but installs no header for it.
namespace simgrid::smpi {
class XBT_PUBLIC ActorExt {
public:
    static xbt::Extension<s4u::Actor, ActorExt> EXTENSION_ID;
    [[nodiscard]] MPI_Comm comm_world() const;
};
}  // namespace simgrid::smpi

namespace gpu_tuned::scaling {
namespace {

namespace s4u = simgrid::s4u;

constexpr const char* job_name = "job";
constexpr double start = 1;                            // on the simulated clock, of every timed run
enum Outcome { ended, over_limit = 100, deadlocked };  // the exit status of a timed run

void configure(const std::string& selector) {
    const std::string eager = std::to_string(model::eager_bytes);
    const std::vector<std::string> settings = {
        // Latency, then a fair share of each link, without SimGrid's corrections for TCP.
        "network/model:CM02",
        "network/crosstraffic:0",
        "network/TCP-gamma:1e15",
        "smpi/async-small-thresh:" + eager,
        "smpi/send-is-detached-thresh:" + eager,
        "smpi/simulate-computation:no",
        "smpi/coll-selector:" + selector,
        "contexts/stack-size:256"};
    for (const std::string& setting : settings) {
        s4u::Engine::set_config(setting);
    }
    for (const auto call : {SmpiOperation::SEND, SmpiOperation::ISEND, SmpiOperation::RECV}) {
        smpi_register_op_cost_callback(
            call, [](std::size_t, s4u::Host*, s4u::Host*) { return model::overhead; });
    }
}

// SMPI takes the ranks of one host for a node. A zone around the host gives it a route to itself.
s4u::Host* add_node(s4u::NetZone* fabric, const std::string& name) {
    s4u::NetZone* zone = s4u::create_full_zone(name + "-zone")->set_parent(fabric);
    s4u::Host* host = zone->create_host(name, 1e9)->seal();
    const s4u::Link* core = zone->create_link(name + "-core", model::copy_bandwidth)
                                ->set_sharing_policy(s4u::Link::SharingPolicy::FATPIPE)
                                ->seal();
    const s4u::Link* memory = zone->create_link(name + "-memory", model::memory_bandwidth)
                                  ->set_latency(model::memory_latency)
                                  ->seal();
    zone->add_route(host->get_netpoint(), host->get_netpoint(), nullptr, nullptr,
                    {s4u::LinkInRoute(core), s4u::LinkInRoute(memory)}, false);
    zone->seal();
    return host;
}

std::vector<s4u::Host*> build_fat_tree(int nodes) {
    constexpr unsigned width = model::nodes_per_switch;
    const auto leaves = static_cast<unsigned>(divide_up(static_cast<std::size_t>(nodes), width));
    std::vector<s4u::Host*> hosts;
    const s4u::ClusterCallbacks callbacks(
        [&](s4u::NetZone* fabric, const std::vector<unsigned long>&, unsigned long number) {
            hosts.push_back(add_node(fabric, "node" + std::to_string(number)));
            return std::pair(hosts.back()->get_englobing_zone()->get_netpoint(),
                             hosts.back()->get_netpoint());
        });
    s4u::create_fatTree_zone("fabric", nullptr, {2, {width, leaves}, {1, width}, {1, 1}}, callbacks,
                             model::link_bandwidth, model::link_latency,
                             s4u::Link::SharingPolicy::SPLITDUPLEX)
        ->seal();
    return hosts;
}

// A number that a child process can leave for its parent.
auto shared_double() {
    void* page =
        mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "mmap");
    }
    const auto unmap = [](double* value) { munmap(value, sizeof(double)); };
    return std::unique_ptr<double, decltype(unmap)>(static_cast<double*>(page), unmap);
}

}  // namespace

std::vector<int> Placement::node_of_each_rank() const {
    std::vector<int> nodes;
    nodes.reserve(static_cast<std::size_t>(ranks));
    for (int rank = 0; rank < ranks; ++rank) {
        nodes.push_back(node_of(rank));
    }
    return nodes;
}

Cluster::Cluster(Placement placement, const std::string& selector, const Program& warm_up)
    : running_(placement.ranks) {
    xbt_log_control_set("root.threshold:error");
    smpi_init_options();
    engine_ = std::make_unique<s4u::Engine>("simulate");
    configure(selector);
    const std::vector<s4u::Host*> hosts = build_fat_tree(placement.nodes());
    SMPI_init();
    SMPI_app_instance_register(job_name, nullptr, placement.ranks);
    for (int rank = 0; rank < placement.ranks; ++rank) {
        s4u::Actor::create(std::to_string(rank),
                           hosts[static_cast<std::size_t>(placement.node_of(rank))],
                           [&, rank] { live(rank, warm_up); });
    }
    engine_->run_until(0.99 * start);
    if (std::exchange(running_, placement.ranks) != 0) {
        throw std::runtime_error("the warm-up did not end within a simulated second");
    }
}

// The ranks never end, and SimGrid would abort on finding them in MPI.
Cluster::~Cluster() { [[maybe_unused]] const auto* abandoned = engine_.release(); }

void Cluster::live(int rank, const Program& warm_up) {
    s4u::Actor* self = s4u::Actor::self();
    self->set_property("instance_id", job_name);
    self->set_property("rank", std::to_string(rank));
    MPI_Init(nullptr, nullptr);
    MPI_COMM_WORLD = self->extension<simgrid::smpi::ActorExt>()->comm_world();
    if (warm_up) {
        warm_up(rank);
    }
    --running_;
    s4u::this_actor::sleep_until(0.98 * start);
    // In replay mode SMPI leaves out copies and reductions, and shares its temporary buffers.
    smpi_replay_init(job_name, rank, 0);

    s4u::this_actor::sleep_until(start);  // only a child of time() gets past this
    program_(rank);
    if (--running_ == 0) {
        when_all_have_ended_();
    }
    s4u::this_actor::suspend();
}

std::optional<double> Cluster::time(Program program, double limit) {
    const auto seconds = shared_double();
    const pid_t child = fork();
    if (child == 0) {
        program_ = std::move(program);
        when_all_have_ended_ = [&] {
            *seconds = s4u::Engine::get_clock() - start;
            _exit(ended);
        };
        s4u::Engine::on_deadlock_cb([] { _exit(deadlocked); });
        // Engine::run_until() would stop up to 10 us early.
        if (std::isfinite(limit)) {
            s4u::Actor::create("timekeeper", engine_->get_all_hosts().front(), [limit] {
                s4u::this_actor::sleep_until(start + limit);
                _exit(over_limit);
            });
        }
        engine_->run();
        _exit(deadlocked);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        throw std::system_error(errno, std::generic_category(), "cannot run a simulation");
    }
    switch (WIFEXITED(status) ? WEXITSTATUS(status) : -1) {
        case ended:
            return *seconds;
        case over_limit:
            return std::nullopt;
        case deadlocked:
            throw std::runtime_error("the ranks deadlocked");
        default:
            throw std::runtime_error("the simulation crashed");
    }
}

}  // namespace gpu_tuned::scaling
