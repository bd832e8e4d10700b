// Barriers and warp instructions. Each has two halves: the thread makes its offer and waits, and the
// scheduler calls the completion once the whole group is there.
#include <bit>

#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

using State = Thread::State;

// All warp instructions are decoded to this layout.
enum WarpOperand { result, result_flag, offered, shuffle_lane, shuffle_bounds };
enum BarrierOperand { barrier_result, barrier_number, barrier_threads, barrier_vote };

void join_warp(Thread& thread, const Instruction& instruction) {
  thread.offer = instruction.type.extend(thread.read(instruction.operands[offered]));
  thread.waits_for = thread.read(instruction.operands[instruction.count]);
  if ((thread.waits_for >> thread.lane() & 1) == 0) {
    throw Error{illegal_instruction, "the thread is not in its own member mask"};
  }
  thread.end_turn(State::at_warp_sync);
}

void converge(Thread& thread, const Instruction&) { thread.end_turn(State::converging); }

uint32_t lanes_offering(const Group& group, uint64_t value) {
  uint32_t lanes = 0;
  for (uint32_t lane = 0; lane < warp_size; ++lane) lanes |= uint32_t{group.offers[lane] == value} << lane;
  return lanes & group.lanes;
}

void report_lanes(Thread& thread, const Instruction& instruction, const Group& group) {
  thread.write(instruction.operands[result], group.lanes);
}

void shuffle(Thread& thread, const Instruction& instruction, const Group& group) {
  const int lane = thread.lane();
  const int distance = thread.read(instruction.operands[shuffle_lane]) & 31;
  const uint32_t bounds = thread.read(instruction.operands[shuffle_bounds]);
  const int segment = bounds >> 8 & 31;
  const int limit = (lane & segment) | (bounds & 31 & ~segment);
  const int by_mode[] = {lane - distance, lane + distance, lane ^ distance,
                         (lane & segment) | (distance & ~segment)};
  const int wanted = by_mode[instruction.mode];
  const bool in_range = instruction.mode == 0 ? wanted >= limit : wanted <= limit;
  const int from = in_range ? wanted : lane;
  thread.write(instruction.operands[result],
               (group.lanes >> from & 1) != 0 ? group.offers[from] : garbage_word);
  thread.write(instruction.operands[result_flag], in_range);
}

void vote(Thread& thread, const Instruction& instruction, const Group& group) {
  const uint32_t ballot = lanes_offering(group, 1);
  const uint32_t by_mode[] = {ballot == group.lanes, ballot != 0, ballot == 0 || ballot == group.lanes,
                              ballot};
  thread.write(instruction.operands[result], by_mode[instruction.mode]);
}

void match(Thread& thread, const Instruction& instruction, const Group& group) {
  const uint32_t same = lanes_offering(group, thread.offer);
  const bool wants_all = instruction.mode == 1;
  thread.write(instruction.operands[result], wants_all && same != group.lanes ? 0 : same);
  thread.write(instruction.operands[result_flag], same == group.lanes);
}

void reduce(Thread& thread, const Instruction& instruction, const Group& group) {
  int64_t total = group.offers[std::countr_zero(group.lanes)];
  for (uint32_t rest = group.lanes; (rest &= rest - 1) != 0;) {
    const int64_t value = group.offers[std::countr_zero(rest)];
    const int64_t by_mode[] = {total + value, std::min(total, value), std::max(total, value),
                               total & value, total | value,          total ^ value};
    total = by_mode[instruction.mode];
  }
  thread.write(instruction.operands[result], total);
}

struct WarpInstruction {
  std::string_view opcode;
  std::string_view modes;
  std::string_view types;
  int sources;  // Before the member mask.
  int target;
  Completion complete;
};

constexpr WarpInstruction warp_instructions[] = {
    {"shfl", "up down bfly idx", "b32", 3, 30, shuffle},
    {"vote", "all any uni ballot", "pred b32", 1, 30, vote},
    {"match", "any all", "b32 b64", 1, 70, match},
    {"redux", "add min max and or xor", "u32 s32 b32", 1, 80, reduce},
};

// Takes the member mask, which comes last; `count` remembers its position.
Handler decode_members(Statement& statement, int position) {
  statement.choose_required("sync");
  statement.source();
  statement.instruction.count = position;
  return join_warp;
}

Handler decode_warp(Statement& statement, const WarpInstruction& row) {
  Instruction& instruction = statement.instruction;
  statement.require_target(row.target);
  instruction.mode = statement.choose_required(row.modes);
  instruction.type = statement.take_type(row.types);
  if (row.complete == vote) instruction.type = *type_named("pred");
  instruction.complete = row.complete;
  statement.destination_pair();
  for (int source = 0; source < row.sources; ++source) statement.source();
  return decode_members(statement, offered + row.sources);
}

template <State Then>
void arrive(Thread& thread, const Instruction& instruction) {
  const uint32_t number = thread.read(instruction.operands[barrier_number]);
  const uint32_t expected = thread.read(instruction.operands[barrier_threads]);
  if (number >= barriers_per_block || expected % warp_size != 0) {
    throw Error{illegal_instruction, "bad barrier number or thread count"};
  }
  Block& block = *thread.block;
  block.barriers[number].expected = expected;
  block.barriers[number].arrived[thread.index / warp_size] |= 1U << thread.lane();
  block.barriers_in_use |= 1U << number;
  thread.waits_for = number;
  thread.offer = thread.read(instruction.operands[barrier_vote]) & 1;
  thread.end_turn(Then);
}

void count_votes(Thread& thread, const Instruction& instruction, const Group& group) {
  const uint32_t by_mode[] = {group.true_offers, group.true_offers == group.size, group.true_offers != 0};
  thread.write(instruction.operands[barrier_result], by_mode[instruction.mode]);
}

Handler decode_barrier(Statement& statement) {
  if (statement.take("warp")) return decode_members(statement, 0);
  statement.take("cta");
  statement.take("aligned");
  const int action = statement.choose_required("sync arrive red");
  const bool reduces = action == 2;
  if (reduces) {
    statement.instruction.mode = statement.choose_required("popc and or");
    statement.take_type(statement.instruction.mode == 0 ? "u32" : "pred");
    statement.instruction.complete = count_votes;
    statement.destination();
  } else {
    statement.append({discard_slot});
  }
  statement.source();
  if (statement.remaining() > (reduces ? 1 : 0)) {
    statement.source();
  } else {
    statement.append({});
  }
  if (reduces) statement.source();
  return action == 1 ? arrive<State::ready> : arrive<State::at_barrier>;
}

}  // namespace

Handler decode_collective(Statement& statement) {
  for (const WarpInstruction& row : warp_instructions) {
    if (row.opcode == statement.opcode) return decode_warp(statement, row);
  }
  if (is_one_of(statement.opcode, "bar barrier")) return decode_barrier(statement);
  if (statement.opcode != "activemask") return nullptr;
  statement.take_type("b32");
  statement.destination();
  statement.instruction.complete = report_lanes;
  return converge;
}

}  // namespace simulated_cuda
