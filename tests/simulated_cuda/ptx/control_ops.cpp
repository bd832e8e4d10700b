// Branches, calls, the stack, and special registers.
#include <cstring>
#include <ctime>

#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

using Form = Argument::Form;

// Charged to the stack for every call, so that endless recursion overflows it.
constexpr uint32_t call_overhead = 16;

void branch(Thread& thread, const Instruction& instruction) {
  thread.next = &instruction + instruction.jumps[0];
}

void branch_indexed(Thread& thread, const Instruction& instruction) {
  const uint32_t index = thread.read(instruction.operands[0]);
  if (index >= instruction.jumps.size()) throw Error{invalid_pc, "branch index out of range"};
  thread.next = &instruction + instruction.jumps[index];
}

void copy_parameters(Thread& thread, const std::vector<Slice>& from, uint64_t from_frame,
                     const std::vector<Slice>& to, uint64_t to_frame) {
  unsigned char* stack = thread.storage.stack.data();
  for (size_t index = 0; index < to.size(); ++index) {
    std::memcpy(stack + to_frame + to[index].offset, stack + from_frame + from[index].offset, to[index].size);
  }
}

void call(Thread& thread, const Instruction& instruction) {
  const auto& functions = thread.grid->launch.kernel->module->functions;
  const uint64_t index = thread.read(instruction.operands[0]) - function_base;
  if (index >= functions.size() || functions[index]->code.empty() || functions[index]->is_kernel) {
    throw Error{invalid_pc, "call of an address that is no device function"};
  }
  const Function& callee = *functions[index];
  const auto same_size = [](Slice a, Slice b) { return a.size == b.size; };
  if (!std::ranges::equal(instruction.arguments, callee.parameters, same_size) ||
      !std::ranges::equal(instruction.results, callee.results, same_size)) {
    throw Error{illegal_instruction, "the call does not match the signature of " + std::string(callee.name)};
  }
  const uint64_t caller_frame = thread.registers[frame_slot];
  thread.enter(callee, &instruction);
  copy_parameters(thread, instruction.arguments, caller_frame, callee.parameters,
                  thread.registers[frame_slot]);
}

void exit_thread(Thread& thread, const Instruction&) { thread.end_turn(Thread::State::exited); }

void return_to_caller(Thread& thread, const Instruction& instruction) {
  auto& frames = thread.storage.frames;
  const Frame frame = frames.back();
  if (frame.call == nullptr) return exit_thread(thread, instruction);
  frames.pop_back();
  const uint64_t callee_frame = thread.registers[frame_slot];
  thread.registers = &thread.storage.slots[frames.back().first_slot];
  copy_parameters(thread, frame.function->results, callee_frame, frame.call->results,
                  thread.registers[frame_slot]);
  thread.stack_top = frame.caller_stack_top;
  thread.next = frame.call + 1;
}

void trap(Thread&, const Instruction&) { throw Error{launch_failed, "trap"}; }

void sleep(Thread& thread, const Instruction&) { thread.end_turn(Thread::State::ready); }

void allocate_on_stack(Thread& thread, const Instruction& instruction) {
  const uint64_t size = instruction.type.extend(thread.read(instruction.operands[1]));
  const uint32_t alignment = std::max<uint32_t>(thread.read(instruction.operands[2]), 8);
  thread.write(instruction.operands[0], thread.grow_stack(size, alignment));
}

void save_stack(Thread& thread, const Instruction& instruction) {
  thread.write(instruction.operands[0], thread.stack_top);
}

void restore_stack(Thread& thread, const Instruction& instruction) {
  const uint32_t top = thread.read(instruction.operands[0]);
  if (top > thread.stack_top) throw Error{illegal_address, "the saved stack pointer is stale"};
  thread.stack_top = top;
}

std::vector<Slice> take_parameters(Statement& statement) {
  std::vector<Slice> slices;
  if (!statement.next_is(Form::list)) return slices;
  for (const Term& term : statement.take_terms(Form::list)) {
    if (term.space != Space::parameter || term.operand.slot != frame_slot) {
      statement.fail("only .param variables can be passed to");
    }
    slices.push_back({static_cast<uint32_t>(term.operand.offset), term.size});
  }
  return slices;
}

void take_label(Statement& statement) {
  statement.label = statement.take_terms(Form::single)[0].name;
  if (statement.label.empty()) statement.fail("a label is needed for");
}

Handler decode_transfer(Statement& statement) {
  statement.take("uni");
  if (statement.opcode == "ret") return return_to_caller;
  if (statement.opcode == "call") {
    statement.instruction.results = take_parameters(statement);
    statement.source();
    statement.instruction.arguments = take_parameters(statement);
    if (statement.remaining() > 0) statement.take_terms(Form::single);  // The prototype.
    return call;
  }
  if (statement.opcode == "brx") {
    statement.choose_required("idx");
    statement.source();
  }
  take_label(statement);
  return statement.opcode == "brx" ? branch_indexed : branch;
}

uint64_t nanoseconds(const Thread&, int) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

struct SpecialRegister {
  std::string_view names;  // The position of a name in this list is passed as `n`.
  uint64_t (*read)(const Thread& t, int n);
};

constexpr SpecialRegister special_registers[] = {
    {"%tid.x %tid.y %tid.z",
     [](const Thread& t, int n) -> uint64_t { return coordinates(t.index, t.grid->launch.block)[n]; }},
    {"%ctaid.x %ctaid.y %ctaid.z",
     [](const Thread& t, int n) -> uint64_t { return coordinates(t.block->index, t.grid->launch.grid)[n]; }},
    {"%ntid.x %ntid.y %ntid.z", [](const Thread& t, int n) -> uint64_t { return t.grid->launch.block[n]; }},
    {"%nctaid.x %nctaid.y %nctaid.z",
     [](const Thread& t, int n) -> uint64_t { return t.grid->launch.grid[n]; }},
    {"%laneid %warpid",
     [](const Thread& t, int n) -> uint64_t { return n == 0 ? t.lane() : t.index / warp_size; }},
    {"%smid", [](const Thread& t, int) -> uint64_t { return t.block->index % multiprocessors; }},
    {"%nsmid", [](const Thread&, int) -> uint64_t { return multiprocessors; }},
    {"%lanemask_eq", [](const Thread& t, int) { return uint64_t{1} << t.lane(); }},
    {"%lanemask_lt %lanemask_le", [](const Thread& t, int n) { return (uint64_t{1} << (t.lane() + n)) - 1; }},
    {"%lanemask_ge %lanemask_gt", [](const Thread& t, int n) { return ~uint64_t{0} << (t.lane() + n); }},
    {"%dynamic_smem_size",
     [](const Thread& t, int) -> uint64_t { return t.grid->launch.dynamic_shared_bytes; }},
    {"%clock %clock64 %globaltimer", nanoseconds},
};

}  // namespace

uint32_t Thread::grow_stack(uint64_t size, uint32_t alignment) {
  const uint64_t base = round_up(stack_top, alignment);
  if (size > stack_limit || base + size > stack_limit) throw Error{illegal_address, "stack overflow"};
  stack_top = base + size;
  if (storage.stack.size() < stack_top) storage.stack.resize(stack_top);
  std::fill_n(storage.stack.data() + base, size, garbage_byte);
  return base;
}

void Thread::enter(const Function& function, const Instruction* call) {
  auto& frames = storage.frames;
  const size_t first_slot = frames.empty() ? 0 : frames.back().first_slot + frames.back().function->slots;
  frames.push_back({call, &function, first_slot, stack_top});
  if (call != nullptr) grow_stack(call_overhead, 1);
  const uint32_t frame = grow_stack(function.frame_bytes, function.frame_alignment);
  const size_t slots_needed = first_slot + function.slots;
  if (storage.slots.size() < slots_needed) storage.slots.resize(slots_needed, garbage_word);
  registers = &storage.slots[first_slot];
  registers[zero_slot] = 0;
  registers[frame_slot] = frame;
  next = function.code.data();
}

std::optional<Instruction> read_special_register(std::string_view name, uint32_t slot) {
  for (size_t row = 0; row < std::size(special_registers); ++row) {
    const int position = word_index(special_registers[row].names, name);
    if (position < 0) continue;
    Instruction read;
    read.mode = row;
    read.variant = position;
    read.operands[0] = {slot};
    read.run = [](Thread& thread, const Instruction& self) {
      thread.write(self.operands[0], special_registers[self.mode].read(thread, self.variant));
    };
    return read;
  }
  return std::nullopt;
}

Handler decode_control(Statement& statement) {
  const std::string_view opcode = statement.opcode;
  if (is_one_of(opcode, "bra brx call ret")) return decode_transfer(statement);
  if (opcode == "exit") return exit_thread;
  if (opcode == "trap") return trap;
  if (!is_one_of(opcode, "nanosleep stackrestore stacksave alloca")) return nullptr;

  statement.instruction.type = statement.take_type("u32 u64");
  if (opcode == "nanosleep" || opcode == "stackrestore") {
    statement.source();
    return opcode == "nanosleep" ? sleep : restore_stack;
  }
  statement.destination();
  if (opcode == "stacksave") return save_stack;
  statement.source();
  if (statement.remaining() > 0) statement.source();
  return allocate_on_stack;
}

}  // namespace simulated_cuda
