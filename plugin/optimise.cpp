// Hands a module to eqflow as text, and turns what comes back into bodies, warnings and remarks.
#include "eqflow.h"
#include "shim.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>

using namespace llvm;

/// Gives the memory that eqflow has freed back to the system. Its allocator is not the compiler's.
extern "C" void mi_collect(bool Force);

namespace {

constexpr const char *PassName = "eqflow";

void warn(LLVMContext &Context, const Twine &Text) {
  std::string Whole = ("eqflow: " + Text).str();
  Context.diagnose(DiagnosticInfoGeneric(Whole, DS_Warning));
}

/// The start of the loop that a block closes, or else the location of its branch or of its last instruction that has a line.
DebugLoc locate(BasicBlock &Block) {
  Instruction *End = Block.getTerminator();
  if (MDNode *Loop = End->getMetadata(LLVMContext::MD_loop))
    for (Metadata *Property : Loop->operands())
      if (auto *Start = dyn_cast_or_null<DILocation>(Property))
        return Start;
  // A plain jump has the line of the brace that ends its statement.
  for (Instruction &I : reverse(Block))
    if (I.getDebugLoc() && I.getDebugLoc().getLine() > 0 && (&I != End || End->getNumSuccessors() > 1))
      return I.getDebugLoc();
  return End->getDebugLoc();
}

template <typename Remark> void remark(const eqflow_message &Message, BasicBlock &Block) {
  Remark Made(PassName, Message.rule, locate(Block), &Block);
  Made.insert(StringRef(Message.text));
  Block.getContext().diagnose(Made);
}

void tell(Module &M, ArrayRef<Function *> Defined, const eqflow_message &Message) {
  auto Block = [&]() -> BasicBlock & { return *std::next(Defined[Message.function]->begin(), Message.block); };
  switch (Message.severity) {
  case EQFLOW_WARNING:
    return warn(M.getContext(), Message.text);
  case EQFLOW_APPLIED:
    return remark<OptimizationRemark>(Message, Block());
  case EQFLOW_MISSED:
    return remark<OptimizationRemarkMissed>(Message, Block());
  case EQFLOW_NOTE:
    errs() << Message.text << '\n';
  }
}

} // namespace

std::vector<Function *> eqflow::optimise(Module &M, const std::string &Options) {
  LLVMContext &Context = M.getContext();
  std::vector<Function *> Defined, Changed, Unfinished;
  for (Function &F : M)
    if (!F.isDeclaration())
      Defined.push_back(&F);
  std::string Text;
  raw_string_ostream Out(Text);
  M.print(Out, nullptr);

  bool WantsRemarks = Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(PassName);
  auto *Bytes = reinterpret_cast<const uint8_t *>(Text.data());
  auto Free = [](eqflow_result *Result) {
    eqflow_free(Result);
    mi_collect(true);
  };
  std::unique_ptr<eqflow_result, decltype(Free)> Result(
      eqflow_optimise(Options.c_str(), M.getSourceFileName().c_str(), Bytes, Text.size(), WantsRemarks), Free);
  std::string().swap(Text);
  mi_collect(true);
  if (Result->error)
    Context.emitError(Twine("eqflow: ") + Result->error);
  for (const eqflow_message &Message : ArrayRef(Result->messages, Result->message_count))
    tell(M, Defined, Message);
  if (Result->function_count != Defined.size())
    return Defined;

  for (auto [F, Fate] : zip(Defined, ArrayRef(Result->functions, Result->function_count))) {
    if (Fate.changed)
      Changed.push_back(F);
    if (!Fate.legal)
      Unfinished.push_back(F);
  }
  if (Changed.empty())
    return Unfinished;
  for (auto &[F, Reason] : transplant(M, StringRef(reinterpret_cast<const char *>(Result->module), Result->module_size), Changed)) {
    warn(Context, "LLVM does not accept the result for `@" + F->getName() + "` (" + Reason + "); it is left to LLVM's own passes");
    Unfinished.push_back(F);
  }
  return Unfinished;
}
