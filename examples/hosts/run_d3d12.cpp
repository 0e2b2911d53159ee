// Runs a folder from `faltung export --target hlsl` on Direct3D 12, with nothing of Faltung's.
//
//   run_d3d12 FOLDER x=x.bin gain=0.5 y=y.bin
//
// A file holds an array's raw bytes, or an image's texels with no gaps. A sampled image is rgba32f here.
// Link with d3d12 and d3dcompiler.
#include <d3d12.h>
#include <d3dcompiler.h>
#include <wrl/client.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

using Microsoft::WRL::ComPtr;
using nlohmann::json;

namespace {

void check(HRESULT result) {
  if (FAILED(result)) throw std::system_error(result, std::system_category(), "Direct3D");
}

std::string load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

struct Format {
  DXGI_FORMAT dxgi;
  size_t bytes;
};

const Format& format_of(const json& image) {
  static const std::map<std::string, Format> formats{{"r32f", {DXGI_FORMAT_R32_FLOAT, 4}},
                                                     {"rg32f", {DXGI_FORMAT_R32G32_FLOAT, 8}},
                                                     {"rgba32f", {DXGI_FORMAT_R32G32B32A32_FLOAT, 16}},
                                                     {"r16f", {DXGI_FORMAT_R16_FLOAT, 2}},
                                                     {"rg16f", {DXGI_FORMAT_R16G16_FLOAT, 4}},
                                                     {"rgba16f", {DXGI_FORMAT_R16G16B16A16_FLOAT, 8}},
                                                     {"rgba8", {DXGI_FORMAT_R8G8B8A8_UNORM, 4}},
                                                     {"bgra8", {DXGI_FORMAT_B8G8R8A8_UNORM, 4}},
                                                     {"rgb10a2", {DXGI_FORMAT_R10G10B10A2_UNORM, 4}},
                                                     {"r11g11b10f", {DXGI_FORMAT_R11G11B10_FLOAT, 4}},
                                                     {"sampled", {DXGI_FORMAT_R32G32B32A32_FLOAT, 16}}};
  return formats.at(image.at("format"));
}

bool is_sampled(const json& buffer) {
  return buffer.contains("image") && buffer.at("image").at("format") == "sampled";
}

class Pipeline {
 public:
  explicit Pipeline(const std::string& folder)
      : manifest(json::parse(load(folder + "/manifest.json"))), folder_(folder) {
    if (manifest.at("version") != 1 || manifest.at("target") != "hlsl") {
      throw std::runtime_error(folder + " is not an HLSL export of version 1");
    }
    open_device();
    for (const json& buffer : manifest.at("buffers")) {
      auto& pieces = buffers_.emplace_back();
      for (const json& bytes : buffer.at("pieces"))
        pieces.push_back(buffer.contains("image") ? allocate_texture(buffer)
                                                  : allocate(bytes, D3D12_HEAP_TYPE_DEFAULT));
      if (buffer.at("role") != "table") continue;
      write(buffers_.size() - 1, load(folder + "/" + buffer.at("file").at("name").get<std::string>()));
    }
    for (const json& param : manifest.at("params")) {
      const json& value = param.at("default");
      params.push_back(value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>());
    }
  }

  void write(size_t buffer, std::string bytes) {
    if (is_image(buffer)) return copy_texels(buffer, bytes, true);
    size_t offset = 0;
    for (const Piece& piece : buffers_[buffer]) {
      if (bytes.size() < offset + piece.bytes) bytes.resize(offset + piece.bytes);
      const Piece staging = allocate(piece.bytes, D3D12_HEAP_TYPE_UPLOAD);
      std::memcpy(map(staging), &bytes[offset], piece.bytes);
      list_->CopyResource(piece.resource.Get(), staging.resource.Get());
      finish();
      offset += piece.bytes;
    }
  }

  std::string read(size_t buffer) {
    std::string bytes;
    if (is_image(buffer)) {
      bytes.resize(buffers_[buffer][0].bytes);
      copy_texels(buffer, bytes, false);
      return bytes;
    }
    for (const Piece& piece : buffers_[buffer]) {
      const Piece staging = allocate(piece.bytes, D3D12_HEAP_TYPE_READBACK);
      list_->CopyResource(staging.resource.Get(), piece.resource.Get());
      finish();
      bytes.append(map(staging), piece.bytes);
    }
    return bytes;
  }

  /// "setup", after the consts are written, or "run".
  void perform(const char* phase) {
    record(manifest.at(phase));
    finish();
  }

  const json manifest;
  std::vector<double> params;

 private:
  struct Piece {
    ComPtr<ID3D12Resource> resource;
    size_t bytes;
  };
  struct Kernel {
    ComPtr<ID3D12RootSignature> signature;
    ComPtr<ID3D12PipelineState> state;
  };
  static constexpr UINT param_words = 32;

  const json& described(size_t buffer) const { return manifest.at("buffers").at(buffer); }
  bool is_image(size_t buffer) const { return described(buffer).contains("image"); }

  void open_device() {
    check(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_1, IID_PPV_ARGS(&device_)));
    const D3D12_COMMAND_QUEUE_DESC queue{D3D12_COMMAND_LIST_TYPE_COMPUTE};
    check(device_->CreateCommandQueue(&queue, IID_PPV_ARGS(&queue_)));
    check(device_->CreateCommandAllocator(queue.Type, IID_PPV_ARGS(&allocator_)));
    check(device_->CreateCommandList(0, queue.Type, allocator_.Get(), nullptr, IID_PPV_ARGS(&list_)));
    check(device_->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(&fence_)));
  }

  /// A shader whose features list "i64" needs DXC and cs_6_0 instead.
  Kernel compile(const json& shader, const json& bindings) {
    const std::string name = shader.at("file").at("name");
    const std::string source = load(folder_ + "/" + name);
    ComPtr<ID3DBlob> code, errors, layout;
    if (FAILED(D3DCompile(source.data(), source.size(), name.c_str(), nullptr, nullptr, "main", "cs_5_1",
                          D3DCOMPILE_IEEE_STRICTNESS, 0, &code, &errors))) {
      throw std::runtime_error(errors ? static_cast<const char*>(errors->GetBufferPointer()) : name);
    }
    std::vector<D3D12_DESCRIPTOR_RANGE> slots;
    for (UINT slot = 0; slot < bindings.size(); ++slot) {
      const bool sampled = is_sampled(described(bindings[slot].at("buffer")));
      slots.push_back(
          {sampled ? D3D12_DESCRIPTOR_RANGE_TYPE_SRV : D3D12_DESCRIPTOR_RANGE_TYPE_UAV, 1, slot, 0, slot});
    }
    D3D12_ROOT_PARAMETER roots[2]{{D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE},
                                  {D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS}};
    roots[0].DescriptorTable = {static_cast<UINT>(slots.size()), slots.data()};
    roots[1].Constants = {shader.at("params").at("binding").get<UINT>(), 0, param_words};
    const D3D12_ROOT_SIGNATURE_DESC signature{2, roots};
    check(D3D12SerializeRootSignature(&signature, D3D_ROOT_SIGNATURE_VERSION_1, &layout, nullptr));
    Kernel kernel;
    check(device_->CreateRootSignature(0, layout->GetBufferPointer(), layout->GetBufferSize(),
                                       IID_PPV_ARGS(&kernel.signature)));
    const D3D12_COMPUTE_PIPELINE_STATE_DESC state{kernel.signature.Get(),
                                                  {code->GetBufferPointer(), code->GetBufferSize()}};
    check(device_->CreateComputePipelineState(&state, IID_PPV_ARGS(&kernel.state)));
    return kernel;
  }

  /// A buffer in the common state takes whichever state its first use in a command list needs, and then returns.
  Piece allocate(size_t bytes, D3D12_HEAP_TYPE type) {
    const D3D12_HEAP_PROPERTIES heap{type};
    D3D12_RESOURCE_DESC buffer{D3D12_RESOURCE_DIMENSION_BUFFER, 0, bytes, 1, 1, 1, DXGI_FORMAT_UNKNOWN, {1, 0},
                               D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    if (type == D3D12_HEAP_TYPE_DEFAULT) buffer.Flags = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
    const D3D12_RESOURCE_STATES state = type == D3D12_HEAP_TYPE_UPLOAD     ? D3D12_RESOURCE_STATE_GENERIC_READ
                                        : type == D3D12_HEAP_TYPE_READBACK ? D3D12_RESOURCE_STATE_COPY_DEST
                                                                           : D3D12_RESOURCE_STATE_COMMON;
    Piece piece{nullptr, bytes};
    check(device_->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &buffer, state, nullptr,
                                           IID_PPV_ARGS(&piece.resource)));
    return piece;
  }

  /// With simultaneous access its state changes by itself, as a buffer's does. An engine would use barriers.
  Piece allocate_texture(const json& buffer) {
    const json& image = buffer.at("image");
    const D3D12_HEAP_PROPERTIES heap{D3D12_HEAP_TYPE_DEFAULT};
    D3D12_RESOURCE_DESC texture{D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0, image.at("width"),     image.at("height"),
                                image.value("layers", UINT16{1}),   1, format_of(image).dxgi, {1, 0}};
    texture.Flags = D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    if (!is_sampled(buffer)) texture.Flags |= D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
    Piece piece{nullptr, texture.Width * texture.Height * texture.DepthOrArraySize * format_of(image).bytes};
    check(device_->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &texture, D3D12_RESOURCE_STATE_COMMON,
                                           nullptr, IID_PPV_ARGS(&piece.resource)));
    return piece;
  }

  /// A layer at a time, through a buffer whose rows are padded.
  void copy_texels(size_t buffer, std::string& texels, bool upload) {
    ID3D12Resource* texture = buffers_[buffer][0].resource.Get();
    const D3D12_RESOURCE_DESC shape = texture->GetDesc();
    D3D12_TEXTURE_COPY_LOCATION image{texture, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX},
        rows{nullptr, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT};
    UINT64 row_bytes = 0, bytes = 0;
    device_->GetCopyableFootprints(&shape, 0, 1, 0, &rows.PlacedFootprint, nullptr, &row_bytes, &bytes);
    const Piece staging = allocate(bytes, upload ? D3D12_HEAP_TYPE_UPLOAD : D3D12_HEAP_TYPE_READBACK);
    rows.pResource = staging.resource.Get();
    for (UINT layer = 0; layer < shape.DepthOrArraySize; ++layer) {
      const auto copy_rows = [&] {
        char* padded = map(staging);
        for (size_t row = 0; row < shape.Height; ++row, padded += rows.PlacedFootprint.Footprint.RowPitch) {
          char* dense = &texels[(layer * shape.Height + row) * row_bytes];
          std::memcpy(upload ? padded : dense, upload ? dense : padded, row_bytes);
        }
      };
      if (upload) copy_rows();
      image.SubresourceIndex = layer;
      list_->CopyTextureRegion(upload ? &image : &rows, 0, 0, 0, upload ? &rows : &image, nullptr);
      finish();
      if (!upload) copy_rows();
    }
  }

  void create_view(const json& binding, D3D12_CPU_DESCRIPTOR_HANDLE place) {
    const json& buffer = described(binding.at("buffer"));
    const Piece& piece = buffers_.at(binding.at("buffer")).at(binding.at("piece"));
    D3D12_UNORDERED_ACCESS_VIEW_DESC view{DXGI_FORMAT_R32_TYPELESS, D3D12_UAV_DIMENSION_BUFFER};
    if (buffer.contains("image")) {
      const UINT layers = buffer.at("image").value("layers", 0);
      view = {format_of(buffer.at("image")).dxgi,
              layers > 0 ? D3D12_UAV_DIMENSION_TEXTURE2DARRAY : D3D12_UAV_DIMENSION_TEXTURE2D};
      view.Texture2DArray = {0, 0, layers, 0};  // With no layers it is all zeros, as a Texture2D is.
      if (is_sampled(buffer)) {
        D3D12_SHADER_RESOURCE_VIEW_DESC texture{
            view.Format, layers > 0 ? D3D12_SRV_DIMENSION_TEXTURE2DARRAY : D3D12_SRV_DIMENSION_TEXTURE2D,
            D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING};
        texture.Texture2DArray = {0, 1, 0, layers, 0, 0};
        return device_->CreateShaderResourceView(piece.resource.Get(), &texture, place);
      }
    } else {
      view.Buffer = {0, static_cast<UINT>(piece.bytes / 4), 0, 0, D3D12_BUFFER_UAV_FLAG_RAW};
    }
    device_->CreateUnorderedAccessView(piece.resource.Get(), nullptr, &view, place);
  }

  static char* map(const Piece& staging) {
    void* memory = nullptr;
    check(staging.resource->Map(0, nullptr, &memory));
    return static_cast<char*>(memory);
  }

  /// A heap for each dispatch keeps this short. An engine would write the views into its own.
  ID3D12DescriptorHeap* views_of(const json& bindings) {
    ComPtr<ID3D12DescriptorHeap>& heap = views_[&bindings];
    if (heap) return heap.Get();
    const D3D12_DESCRIPTOR_HEAP_DESC views{D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV,
                                           static_cast<UINT>(bindings.size()),
                                           D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE};
    check(device_->CreateDescriptorHeap(&views, IID_PPV_ARGS(&heap)));
    D3D12_CPU_DESCRIPTOR_HANDLE place = heap->GetCPUDescriptorHandleForHeapStart();
    for (const json& binding : bindings) {
      create_view(binding, place);
      place.ptr += device_->GetDescriptorHandleIncrementSize(views.Type);
    }
    return heap.Get();
  }

  void dispatch(const json& step) {
    const size_t shader = step.at("shader");
    char block[4 * param_words]{};
    for (const json& field : manifest.at("shaders").at(shader).at("params").at("fields")) {
      const double value = field.contains("size") ? field.at("size").get<double>() : params.at(field.at("param"));
      const auto put = [&](auto typed) {
        std::memcpy(block + field.at("offset").get<int>(), &typed, sizeof typed);
      };
      const std::string type = field.at("type");
      type == "i32"   ? put(static_cast<int32_t>(value))
      : type == "f32" ? put(static_cast<float>(value))
                      : put(value);
    }
    ID3D12DescriptorHeap* views = views_of(step.at("bindings"));
    list_->SetDescriptorHeaps(1, &views);
    if (kernels_.count(shader) == 0)
      kernels_[shader] = compile(manifest.at("shaders").at(shader), step.at("bindings"));
    list_->SetPipelineState(kernels_[shader].state.Get());
    list_->SetComputeRootSignature(kernels_[shader].signature.Get());
    list_->SetComputeRootDescriptorTable(0, views->GetGPUDescriptorHandleForHeapStart());
    list_->SetComputeRoot32BitConstants(1, param_words, block, 0);
    list_->Dispatch(step.at("groups")[0], step.at("groups")[1], step.at("groups")[2]);
    const D3D12_RESOURCE_BARRIER on_all_views{D3D12_RESOURCE_BARRIER_TYPE_UAV};
    if (step.at("barrier")) list_->ResourceBarrier(1, &on_all_views);
  }

  void record(const json& steps) {
    for (const json& step : steps) {
      if (!step.contains("repeat")) {
        dispatch(step);
        continue;
      }
      const json& repeat = step.at("repeat");
      const double rounds =
          repeat.contains("count") ? repeat.at("count").get<double>() : params.at(repeat.at("param"));
      for (int round = 0; round < rounds; ++round) record(step.at("steps"));
    }
  }

  void finish() {
    check(list_->Close());
    ID3D12CommandList* list = list_.Get();
    queue_->ExecuteCommandLists(1, &list);
    check(queue_->Signal(fence_.Get(), ++submitted_));
    check(fence_->SetEventOnCompletion(submitted_, nullptr));  // With no event, it waits.
    check(allocator_->Reset());
    check(list_->Reset(allocator_.Get(), nullptr));
  }

  std::string folder_;
  ComPtr<ID3D12Device> device_;
  ComPtr<ID3D12CommandQueue> queue_;
  ComPtr<ID3D12CommandAllocator> allocator_;
  ComPtr<ID3D12GraphicsCommandList> list_;
  ComPtr<ID3D12Fence> fence_;
  UINT64 submitted_ = 0;
  std::map<size_t, Kernel> kernels_;
  std::vector<std::vector<Piece>> buffers_;
  std::map<const json*, ComPtr<ID3D12DescriptorHeap>> views_;
};

/// The tool exports each array dense, from the start of its buffer. A type's name ends with its bits.
size_t bytes_of(const json& array, const json& manifest) {
  if (const json& buffer = manifest.at("buffers").at(array.at("buffer").get<size_t>()); buffer.contains("image")) {
    const json& image = buffer.at("image");
    return format_of(image).bytes * image.value("width", 1) * image.value("height", 1) * image.value("layers", 1);
  }
  const std::string type = array.at("type");
  size_t bytes = type == "bool" ? 1 : std::stoul(type.substr(1)) / 8;
  for (const size_t extent : array.at("shape")) bytes *= extent;
  return bytes;
}

/// Whether it is a state, or the output that is to be the state of the next run.
bool is_state(const json& arrays, const std::string& name) {
  return std::any_of(arrays.begin(), arrays.end(), [&](const json& array) {
    return array.contains("state") && (array.at("name") == name || array.at("state") == name);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: run_d3d12 FOLDER NAME=VALUE...");
  Pipeline pipeline(argv[1]);
  std::map<std::string, std::string> given;
  for (const std::string& word : std::vector<std::string>(argv + 2, argv + argc)) {
    given[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  for (size_t i = 0; i < pipeline.params.size(); ++i) {
    const auto value = given.extract(pipeline.manifest.at("params")[i].at("name").get<std::string>());
    if (value) pipeline.params[i] = std::stod(value.mapped());
  }
  const json& arrays = pipeline.manifest.at("arrays");
  for (const json& array : arrays) {
    const std::string name = array.at("name");
    if (given.count(name) == 0 && is_state(arrays, name)) continue;  // Memory starts as zeros.
    if (given.count(name) == 0) throw std::runtime_error(name + " needs a file");
    if (array.at("role") == "output") continue;
    const std::string bytes = load(given[name]);
    if (bytes.size() != bytes_of(array, pipeline.manifest))
      throw std::runtime_error(given[name] + " has the wrong size");
    pipeline.write(array.at("buffer"), bytes);
  }
  for (const auto& entry : given) {
    const auto is_it = [&](const json& array) { return array.at("name") == entry.first; };
    if (std::none_of(arrays.begin(), arrays.end(), is_it)) throw std::runtime_error("a name is not the program's");
  }
  pipeline.perform("setup");
  pipeline.perform("run");
  for (const json& array : arrays) {
    if (array.at("role") != "output" || given.count(array.at("name")) == 0) continue;
    const std::string& path = given[array.at("name")];
    std::ofstream file(path, std::ios::binary);
    file << pipeline.read(array.at("buffer")).substr(0, bytes_of(array, pipeline.manifest)) << std::flush;
    if (!file) throw std::runtime_error("cannot write " + path);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
