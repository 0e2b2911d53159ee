// Usage: dxc FILE... Compiles each HLSL file with Microsoft's dxcompiler.dll, which also validates what it makes.
#include <windows.h>
// It needs windows.h first.
#include <unknwn.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

// As much of DXC's COM interface as is used: IDxcBlob, IDxcOperationResult, DxcBuffer and IDxcCompiler3.
struct Blob : IUnknown {
  virtual const char* WINAPI data() = 0;
  virtual SIZE_T WINAPI size() = 0;
};

struct Result : IUnknown {
  virtual HRESULT WINAPI status(HRESULT*) = 0;
  virtual HRESULT WINAPI code(Blob**) = 0;
  virtual HRESULT WINAPI messages(Blob**) = 0;
};

struct Source {
  const void* text;
  SIZE_T bytes;
  UINT code_page;
};

struct Compiler : IUnknown {
  virtual HRESULT WINAPI compile(const Source*, const wchar_t**, UINT32, void* includes, REFIID, Result**) = 0;
};

constexpr GUID compiler_class{0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
constexpr GUID compiler_id{0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
constexpr GUID result_id{0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

bool accepts(Compiler& compiler, const char* path) {
  std::ifstream file(path, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const Source source{text.data(), text.size(), CP_UTF8};
  const wchar_t* options[]{L"-T", L"cs_6_0", L"-E", L"main", L"-Gis", L"-WX"};
  Result* result = nullptr;
  HRESULT status = compiler.compile(&source, options, std::size(options), nullptr, result_id, &result);
  if (FAILED(status)) return false;
  Blob* messages = nullptr;
  result->status(&status);
  if (SUCCEEDED(result->messages(&messages)) && messages)
    std::fwrite(messages->data(), 1, messages->size(), stdout);
  return SUCCEEDED(status);
}

int main(int argc, char** argv) {
  using Create = HRESULT(WINAPI*)(REFCLSID, REFIID, Compiler**);
  void* create = reinterpret_cast<void*>(GetProcAddress(LoadLibraryA("dxcompiler.dll"), "DxcCreateInstance"));
  Compiler* compiler = nullptr;
  if (!create || FAILED(reinterpret_cast<Create>(create)(compiler_class, compiler_id, &compiler))) {
    std::puts("cannot load dxcompiler.dll");
    return 2;
  }
  int accepted = 0;
  for (int i = 1; i < argc; ++i) {
    if (accepts(*compiler, argv[i])) {
      ++accepted;
    } else {
      std::printf("DXC refuses %s\n", argv[i]);
    }
  }
  std::printf("DXC accepts %d of %d shaders\n", accepted, argc - 1);
  return accepted > 0 && accepted == argc - 1 ? 0 : 1;
}
