#include "p2p_random/program.hpp"

#include <algorithm>
#include <map>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::test {
namespace {

using namespace job;
using enum Event::Type;

constexpr int bursts = 14;
constexpr int tick = 10;  // between sends
constexpr int unused_tag = 99;

struct Message {
    Comm comm;
    int from, to;  // in MPI_COMM_WORLD
    int time;
    bool is_exchange = false;  // it is timed so that it may become half of an MPI_Sendrecv
    int send = -1;
    bool is_taken = false;
};

// A receive is due for some message with the communicator and the ends of that one.
struct Posting {
    int time;
    std::size_t message;
    bool is_in_vain = false;
};

class Author {
public:
    Author(std::uint64_t seed, int ranks)
        : random_{seed}, ranks_(ranks), is_all_on_device_(random_.one_in(5)) {
        program_.seed = seed;
        program_.passes = random_.one_in(3) ? 2 : 1;
    }

    Program write() && {
        for (int burst = 0; burst < bursts; ++burst) {
            random_.one_in(5) ? add_exchange() : add_burst();
        }
        for (const auto& [time, posting] : postings_) {
            posting.is_in_vain ? add_cancelled_receive(posting) : add_receive(posting);
        }
        add_race();
        for (int twice = 0; twice < 2; ++twice) {
            add_collective();
            const Kind kind = random_.pick({Kind::send, Kind::receive});
            add_without_peer(kind, draw_ends(), random_.below(now_));
        }
        for (const auto& [time, event] : events_) {
            program_.events.push_back(event);
        }
        return std::move(program_);
    }

private:
    Operation& at(int index) { return program_.operations.at(index); }
    void add_event(int time, Event::Type type, int index) {
        events_.emplace(time, Event{type, index});
    }
    int draw_delay() { return random_.one_in(2) ? 0 : random_.below(tick * random_.pick({3, 20})); }
    int draw_tag() { return random_.pick({0, 0, 1, 1, 2, 32'767}); }
    int draw_word(int bytes) { return bytes % 4 == 0 && random_.one_in(2) ? 4 : 1; }

    Message draw_ends();
    int draw_room(const Message& message);
    int add_operation(Kind kind, int rank, Comm comm, Layout layout);
    void add_send(Message& message, int bytes, int word);
    void add_message(Message message, int posting_time);
    void add_burst();
    void add_exchange();
    void add_without_peer(Kind kind, const Message& ends, int time);
    Message* first_untaken(const Message& ends, int from, int tag);
    Message& next_for(const Message& ends, int tag);
    bool has_rival(const Message& ends, int tag);
    int post(int receive, int time, bool may_probe);
    void add_receive(const Posting& posting);
    void add_finishes(const Message& message, int receive, int both_started);
    void add_cancelled_receive(const Posting& posting);
    void add_race();
    void add_collective();

    Random random_;
    int ranks_;
    bool is_all_on_device_;
    int now_ = 0;
    Program program_;
    std::vector<Message> messages_;  // in the order of sending
    // By time, and within one time in the order of writing.
    std::multimap<int, Posting> postings_;
    std::multimap<int, Event> events_;
};

Message Author::draw_ends() {
    for (;;) {
        const Message ends{random_.pick({Comm::all, Comm::all, Comm::half, Comm::inter}),
                           random_.below(ranks_), random_.below(ranks_), now_};
        const bool is_within_half = ends.from % 2 == ends.to % 2;
        if ((ends.comm == Comm::all || is_within_half == (ends.comm == Comm::half)) &&
            (ends.from != ends.to || random_.one_in(4))) {
            return ends;
        }
    }
}

int Author::draw_room(const Message& message) {
    const Layout& sent = at(message.send).layout;
    // pml/ob1 does not always report the truncation of a short message to the sender itself.
    const bool may_truncate = sent.bytes > (message.from == message.to ? 2'000 : 0);
    const int other = draw_length(random_) / sent.word * sent.word;
    switch (random_.below(12)) {
        case 0:
            return may_truncate ? std::min(other, sent.bytes - sent.word) : sent.bytes;
        case 1:
            return sent.bytes + sent.word;
        case 2:
        case 3:
        case 4:
            return std::max(other, sent.bytes);
        default:
            return sent.bytes;
    }
}

int Author::add_operation(Kind kind, int rank, Comm comm, Layout layout) {
    using enum Memory;
    const Memory memory = random_.pick({device, device, device, managed, host, host, pinned});
    program_.operations.push_back({.kind = kind,
                                   .rank = rank,
                                   .comm = comm,
                                   .layout = layout,
                                   .memory = is_all_on_device_ ? device : memory,
                                   .form = random_.pick({Form::blocking, Form::blocking,
                                                         Form::nonblocking, Form::persistent}),
                                   .frees_type_early = random_.one_in(3)});
    return static_cast<int>(program_.operations.size()) - 1;
}

void Author::add_send(Message& message, int bytes, int word) {
    using enum Mode;
    message.send =
        add_operation(Kind::send, message.from, message.comm, Layout::draw(random_, bytes, word));
    Operation& send = at(message.send);
    send.peer = rank_in(message.comm, message.to, ranks_);
    send.tag = draw_tag();
    send.mode = random_.pick({standard, standard, standard, synchronous, buffered});
    if (message.is_exchange) {
        send.mode = standard;
        send.form = Form::blocking;
    }
    add_event(message.time, start, message.send);
}

void Author::add_message(Message message, int posting_time) {
    const int bytes = random_.one_in(400) ? draw_huge_length(random_) : draw_length(random_);
    add_send(message, bytes, draw_word(bytes));
    postings_.emplace(posting_time, Posting{posting_time, messages_.size()});
    if (random_.one_in(10)) {
        const int time = posting_time + draw_delay() - tick;
        postings_.emplace(time, Posting{time, messages_.size(), true});
    }
    messages_.push_back(message);
}

// Messages between the same ends, so that their order matters.
void Author::add_burst() {
    Message message = draw_ends();
    const int lag = tick * random_.pick({-15, -4, 0, 0, 4, 15});
    for (int left = random_.pick({1, 1, 2, 3, 6}); left > 0; --left) {
        message.time = now_ += tick;
        add_message(message, now_ + lag + random_.pick({-25, -2, 2, 2, 25}));
    }
}

void Author::add_exchange() {
    now_ += tick;
    Message there = draw_ends();
    there.is_exchange = true;
    Message back = there;
    std::swap(back.from, back.to);
    add_message(there, now_ + 1);
    if (random_.one_in(4)) {
        add_without_peer(Kind::receive, there, now_);
        add_without_peer(Kind::send, back, now_);
    } else {
        add_message(back, now_ + 1);
    }
}

void Author::add_without_peer(Kind kind, const Message& ends, int time) {
    const int index =
        add_operation(kind, ends.from, ends.comm, Layout::draw(random_, random_.below(600), 1));
    if (kind == Kind::receive) {
        post(index, time, !ends.is_exchange);
    } else {
        add_event(time, start, index);
    }
    add_event(time + 2, finish, index);
}

// The message that a receive at `ends.to` gets, if it is posted after those so far.
Message* Author::first_untaken(const Message& ends, int from, int tag) {
    const auto found = std::ranges::find_if(messages_, [&](const Message& message) {
        return !message.is_taken && message.comm == ends.comm && message.to == ends.to &&
               message.from == from && (tag == MPI_ANY_TAG || tag == at(message.send).tag);
    });
    return found == messages_.end() ? nullptr : &*found;
}

Message& Author::next_for(const Message& ends, int tag) {
    Message* const message = first_untaken(ends, ends.from, tag);
    if (message == nullptr) {
        fail("the program has a receive too many");
    }
    return *message;
}

// Whether MPI_ANY_SOURCE could match a message from another rank.
bool Author::has_rival(const Message& ends, int tag) {
    for (int from = 0; from < ranks_; ++from) {
        if (from != ends.from && first_untaken(ends, from, tag) != nullptr) {
            return true;
        }
    }
    return false;
}

// Returns when it starts. After a matched probe, other receives may come first.
int Author::post(int receive, int time, bool may_probe) {
    Operation& operation = at(receive);
    if (may_probe && operation.form != Form::persistent && random_.one_in(2)) {
        operation.probe =
            random_.pick({Probe::probe, Probe::iprobe, Probe::mprobe, Probe::improbe});
        add_event(time, probe, receive);
        time += is_matched(operation.probe) && operation.peer != MPI_PROC_NULL ? draw_delay() : 0;
    }
    add_event(time, start, receive);
    return time;
}

void Author::add_receive(const Posting& posting) {
    const Message& wanted = messages_[posting.message];
    const Message& open = wanted.is_taken ? next_for(wanted, MPI_ANY_TAG) : wanted;
    const int tag = random_.one_in(3) ? MPI_ANY_TAG : at(open.send).tag;
    Message& message = next_for(wanted, tag);
    message.is_taken = true;

    const Layout sent = at(message.send).layout;
    const int index = add_operation(Kind::receive, message.to, message.comm,
                                    Layout::draw(random_, draw_room(message), sent.word));
    Operation& receive = at(index);
    receive.tag = tag;
    receive.peer = random_.one_in(2) && !has_rival(message, tag)
                       ? MPI_ANY_SOURCE
                       : rank_in(message.comm, message.from, ranks_);
    receive.form = message.is_exchange ? Form::blocking : receive.form;
    receive.fate = receive.layout.bytes < sent.bytes ? Fate::truncated : Fate::completed;
    receive.partner = message.send;
    at(message.send).partner = index;

    const int started =
        post(index, posting.time, message.time < posting.time && !message.is_exchange);
    if (started < message.time - 1 && !message.is_exchange && random_.one_in(4)) {
        at(message.send).mode = Mode::ready;
        add_event(started, announce, index);
        add_event(message.time - 1, await, message.send);
    }
    add_finishes(message, index, std::max(started, message.time));
}

void Author::add_finishes(const Message& message, int receive, int both_started) {
    for (const int index : {message.send, receive}) {
        Operation& operation = at(index);
        // pml/ucx crashes as it reports an error of MPI_Imrecv.
        if (operation.fate == Fate::truncated && is_matched(operation.probe)) {
            operation.form = Form::blocking;
            add_event(both_started, finish, index);
            continue;
        }
        // Only its data can show that a freed receive has ended.
        const bool may_be_freed = index == message.send || (operation.fate == Fate::completed &&
                                                            at(message.send).layout.bytes >= 8);
        if (may_be_freed && operation.form != Form::blocking && random_.one_in(8)) {
            operation.fate = Fate::freed;
        }
        const int earliest = operation.mode == Mode::buffered ? message.time : both_started;
        add_event(earliest + 1 + (message.is_exchange ? 0 : draw_delay()), finish, index);
    }
}

void Author::add_cancelled_receive(const Posting& posting) {
    const Message& ends = messages_[posting.message];
    const int index = add_operation(Kind::receive, ends.to, ends.comm,
                                    Layout::draw(random_, draw_length(random_), 1));
    Operation& receive = at(index);
    receive.fate = Fate::cancelled;
    receive.form = receive.form == Form::blocking ? Form::nonblocking : receive.form;
    receive.peer = random_.pick({MPI_ANY_SOURCE, rank_in(ends.comm, ends.from, ranks_)});
    receive.tag = random_.pick({MPI_ANY_TAG, at(ends.send).tag});
    if (first_untaken(ends, ends.from, receive.tag) != nullptr ||
        (receive.peer == MPI_ANY_SOURCE && has_rival(ends, receive.tag))) {
        receive.tag = unused_tag;
    }
    add_event(posting.time, start, index);
    add_event(posting.time + draw_delay(), finish, index);
}

// Any of its receives may get any of its messages, so nothing waits until all have started.
void Author::add_race() {
    const int to = random_.below(ranks_);
    const int begin = random_.below(now_);
    const int size = 2 + random_.below(5);
    const int all_sent = begin + size * tick;
    const int tag = random_.pick({MPI_ANY_TAG, 1});
    std::vector<int> members;
    int room = 0;
    for (int time = begin; time < all_sent; time += tick) {
        Message message{Comm::races, random_.below(ranks_), to, time};
        add_send(message, draw_length(random_), 1);
        Operation& send = at(message.send);
        send.tag = tag == MPI_ANY_TAG ? send.tag : tag;
        room = std::max(room, send.layout.bytes);
        members.push_back(message.send);
    }
    int time = begin + tick * random_.pick({-size, 0, size});
    int all_started = all_sent;
    for (int left = size; left > 0; --left, time += tick) {
        const int index =
            add_operation(Kind::receive, to, Comm::races, Layout::draw(random_, room, 1));
        at(index).peer = MPI_ANY_SOURCE;
        at(index).tag = tag;
        all_started = std::max(all_started, post(index, time, time >= all_sent));
        members.push_back(index);
    }
    for (const int index : members) {
        add_event(all_started + 1 + draw_delay(), finish, index);
    }
}

void Author::add_collective() {
    const Kind kind = random_.pick({Kind::allreduce, Kind::alltoall});
    const Comm comm = random_.pick({Comm::all, Comm::half, Comm::inter});
    const Layout block = Layout::of_bytes(random_.pick({8, 251, 5'000, 70'000}));
    const Form form = random_.pick({Form::blocking, Form::nonblocking});
    const int time = random_.below(now_);
    for (int rank = 0; rank < ranks_; ++rank) {
        const int index = add_operation(kind, rank, comm, block);
        at(index).form = form;
        add_event(time, start, index);
        add_event(time + (form == Form::blocking ? 0 : 1 + draw_delay()), finish, index);
    }
}

}  // namespace

Program draw_program(std::uint64_t seed, int ranks) { return Author(seed, ranks).write(); }

}  // namespace gpu_tuned::test
