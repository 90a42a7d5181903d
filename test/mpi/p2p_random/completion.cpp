#include "p2p_random/completion.hpp"

#include <numeric>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::test {
namespace {

using namespace job;

void complete_one(Random& random, Transfer& transfer) {
    MPI_Request& request = transfer.request();
    MPI_Status status{};
    int code = MPI_SUCCESS;
    int is_done = 0;
    const int way = random.below(3);
    while (way > 0 && is_done == 0 && code == MPI_SUCCESS) {
        code = way == 1 ? MPI_Test(&request, &is_done, &status)
                        : MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    }
    if (way != 1) {
        code = MPI_Wait(&request, &status);
    }
    constexpr std::array names{"MPI_Wait", "MPI_Test", "MPI_Request_get_status"};
    transfer.note_end(names.at(way), code, status);
}

constexpr std::array functions_for_several{"MPI_Waitall", "MPI_Testall",  "MPI_Waitany",
                                           "MPI_Testany", "MPI_Waitsome", "MPI_Testsome"};

// Calls one of those once. Returns the indices of the requests that ended, in the statuses' order.
std::vector<int> call(std::size_t function, std::vector<MPI_Request>& requests,
                      MPI_Status* statuses) {
    const int count = static_cast<int>(requests.size());
    std::vector<int> ended(count);
    std::iota(ended.begin(), ended.end(), 0);
    int flag = 1;
    int number = function < 2 ? count : 1;
    int code = MPI_SUCCESS;
    switch (function) {
        case 0:
            code = MPI_Waitall(count, requests.data(), statuses);
            break;
        case 1:
            code = MPI_Testall(count, requests.data(), &flag, statuses);
            break;
        case 2:
            code = MPI_Waitany(count, requests.data(), ended.data(), statuses);
            break;
        case 3:
            code = MPI_Testany(count, requests.data(), ended.data(), &flag, statuses);
            break;
        default:
            code = (function == 4 ? MPI_Waitsome : MPI_Testsome)(count, requests.data(), &number,
                                                                 ended.data(), statuses);
    }
    expect(code == MPI_SUCCESS, "{} returned {}", functions_for_several.at(function), code);
    ended.resize(flag != 0 ? number : 0);
    return ended;
}

}  // namespace

void complete(Random& random, std::span<Transfer* const> transfers) {
    if (transfers.size() == 1) {
        return complete_one(random, *transfers.front());
    }
    const std::size_t function = random.below(functions_for_several.size());
    std::vector<MPI_Request> requests;
    for (Transfer* transfer : transfers) {
        requests.push_back(transfer->request());
    }
    std::vector<MPI_Status> statuses(transfers.size());
    for (std::size_t left = transfers.size(); left > 0;) {
        for (std::size_t place = 0; const int index : call(function, requests, statuses.data())) {
            transfers[index]->request() = requests.at(index);
            transfers[index]->note_end(functions_for_several.at(function), MPI_SUCCESS,
                                       statuses[place++]);
            --left;
        }
    }
}

}  // namespace gpu_tuned::test
