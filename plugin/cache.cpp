// Keeps what is compiled under the plug-in out of ThinLTO's cache.
//
// The key of an entry knows nothing of the plug-in, its options or its rule files, and on a hit the linker does not even load
// it. So an entry would be served after any of those has changed. While a code generator runs, its entry is an open temporary
// file, which the linker renames later. Those files are noted here, and removed when the linker shuts LLVM down.

#include "shim.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/ManagedStatic.h>
#include <llvm/Support/Path.h>

#include <map>
#include <mutex>
#include <set>

using namespace llvm;
using namespace llvm::sys;

namespace {

template <typename Visit> void forEachFile(StringRef Folder, Visit Each) {
  std::error_code Failure;
  for (fs::directory_iterator Entry(Folder, Failure), End; !Failure && Entry != End; Entry.increment(Failure))
    if (fs::UniqueID ID; !fs::getUniqueID(Entry->path(), ID))
      Each(Entry->path(), ID);
}

struct Entries {
  std::mutex Lock;
  std::map<std::string, std::set<fs::UniqueID>> ByFolder;

  ~Entries() {
    for (auto &[Folder, Files] : ByFolder)
      forEachFile(Folder, [&Files = Files](StringRef Path, fs::UniqueID ID) {
        if (Files.count(ID) && path::filename(Path).starts_with("llvmcache-"))
          fs::remove(Path);
      });
  }
};

ManagedStatic<Entries> Written;

} // namespace

void eqflow::keepOutOfCache() {
  forEachFile("/proc/self/fd", [](StringRef Descriptor, fs::UniqueID ID) {
    SmallString<128> Path;
    if (fs::real_path(Descriptor, Path) || !path::filename(Path).starts_with("Thin-") || !Path.ends_with(".tmp.o"))
      return;
    std::lock_guard<std::mutex> Turn(Written->Lock);
    Written->ByFolder[path::parent_path(Path).str()].insert(ID);
  });
}
