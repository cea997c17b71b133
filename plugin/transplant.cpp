// The new text is parsed into a module of its own, in the same context. That module has its own globals, named types
// and distinct metadata, so each is mapped back to the original as the blocks move over.
#include "shim.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/AsmParser/SlotMapping.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/TypeFinder.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace {

class Types : public ValueMapTypeRemapper {
  DenseMap<Type *, Type *> Originals;

  Type *rebuilt(Type *T, ArrayRef<Type *> Parts) {
    if (auto *Struct = dyn_cast<StructType>(T))
      return StructType::get(T->getContext(), Parts, Struct->isPacked());
    if (auto *Signature = dyn_cast<FunctionType>(T))
      return FunctionType::get(Parts[0], Parts.drop_front(), Signature->isVarArg());
    if (auto *Target = dyn_cast<TargetExtType>(T))
      return TargetExtType::get(T->getContext(), Target->getName(), Parts, Target->int_params());
    return ArrayType::get(Parts[0], T->getArrayNumElements());
  }

public:
  Types(Module &M, SlotMapping &Slots) {
    TypeFinder Structs;
    Structs.run(M, /*onlyNamed=*/false);
    unsigned Number = 0;
    for (StructType *Struct : Structs)
      if (!Struct->isLiteral())
        Originals[Struct->hasName() ? Slots.NamedTypes[Struct->getName()] : Slots.Types[Number++]] = Struct;
  }

  Type *remapType(Type *T) override {
    if (Type *Known = Originals.lookup(T))
      return Known;
    SmallVector<Type *> Parts;
    for (Type *Part : T->subtypes())
      Parts.push_back(remapType(Part));
    Type *Original = T->subtypes() == ArrayRef(Parts) ? T : rebuilt(T, Parts);
    return Originals[T] = Original;
  }
};

std::vector<GlobalValue *> unnamedGlobals(Module &M) {
  std::vector<GlobalValue *> Unnamed;
  for (GlobalValue &Global : M.global_values())
    if (!Global.hasName())
      Unnamed.push_back(&Global);
  return Unnamed;
}

void mapGlobals(Module &M, Module &New, ValueToValueMapTy &Map, Types &Mapper) {
  for (auto [Own, Theirs] : zip(unnamedGlobals(M), unnamedGlobals(New)))
    Map[Theirs] = Own;
  for (GlobalValue &Theirs : New.global_values()) {
    if (!Theirs.hasName())
      continue;
    // An intrinsic's name spells its types, which the parser has renamed. And eqflow may call one that the module did not.
    auto *Callee = dyn_cast<Function>(&Theirs);
    Intrinsic::ID ID = Callee ? Callee->getIntrinsicID() : Intrinsic::not_intrinsic;
    SmallVector<Type *> Overloads;
    if (ID && Intrinsic::getIntrinsicSignature(ID, cast<FunctionType>(Mapper.remapType(Callee->getFunctionType())), Overloads))
      Map[&Theirs] = Intrinsic::getOrInsertDeclaration(&M, ID, Overloads);
    else
      Map[&Theirs] = M.getNamedValue(Theirs.getName());
  }
}

void mapMetadata(Module &M, SlotMapping &Slots, ValueToValueMapTy &Map) {
  ModuleSlotTracker Tracker(&M);
  // The numbers are given out when the first one is asked for.
  std::string Unused;
  raw_string_ostream Out(Unused);
  MDNode::get(M.getContext(), {})->printAsOperand(Out, Tracker, &M);
  ModuleSlotTracker::MachineMDNodeListType Nodes;
  Tracker.collectMDNodes(Nodes, 0, ~0u);
  for (auto [Number, Node] : Nodes)
    if (auto Theirs = Slots.MetadataNodes.find(Number); Theirs != Slots.MetadataNodes.end())
      Map.MD()[Theirs->second.get()].reset(const_cast<MDNode *>(Node));
}

void move(Function &From, Function &To, ValueToValueMapTy &Map, Types &Mapper) {
  for (BasicBlock &Block : To)
    Block.dropAllReferences();
  To.erase(To.begin(), To.end());
  To.splice(To.end(), &From);
  for (auto [Theirs, Own] : zip(From.args(), To.args()))
    Map[&Theirs] = &Own;
  ValueMapper Values(Map, RF_IgnoreMissingLocals, &Mapper);
  for (BasicBlock &Block : To)
    for (Instruction &I : Block) {
      Values.remapInstruction(I);
      Values.remapDbgRecordRange(To.getParent(), I.getDbgRecordRange());
    }
}

} // namespace

std::vector<std::pair<Function *, std::string>> eqflow::transplant(Module &M, StringRef Text, ArrayRef<Function *> Functions) {
  LLVMContext &Context = M.getContext();
  std::vector<std::pair<Function *, std::string>> Rejected;
  Module New(M.getName(), Context);
  SlotMapping Slots;
  SMDiagnostic Error;
  SourceMgr Sources;
  Sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(Text), SMLoc());
  // The parser finds values by their names.
  bool DiscardsNames = Context.shouldDiscardValueNames();
  Context.setDiscardValueNames(false);
  bool Failed = LLParser(Sources.getMemoryBuffer(1)->getBuffer(), Sources, Error, &New, nullptr, Context, &Slots).Run(/*UpgradeDebugInfo=*/false);
  Context.setDiscardValueNames(DiscardsNames);
  if (Failed) {
    for (Function *F : Functions)
      Rejected.emplace_back(F, Error.getMessage());
    return Rejected;
  }

  Types Mapper(M, Slots);
  ValueToValueMapTy Map;
  mapGlobals(M, New, Map, Mapper);
  mapMetadata(M, Slots, Map);
  DenseMap<Value *, Function *> Twins;
  for (Function &Theirs : New)
    Twins[Map[&Theirs]] = &Theirs;
  for (Function *F : Functions) {
    std::string Complaint;
    raw_string_ostream Out(Complaint);
    if (verifyFunction(*Twins[F], &Out))
      Rejected.emplace_back(F, StringRef(Complaint).split('\n').first);
    else
      move(*Twins[F], *F, Map, Mapper);
  }
  return Rejected;
}
