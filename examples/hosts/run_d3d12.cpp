// Runs a folder from `faltung export --target hlsl` on Direct3D 12, with nothing of Faltung's.
//
//   run_d3d12 FOLDER x=x.bin gain=0.5 y=y.bin
//
// A file holds an array's raw bytes, or an image's texels with no gaps. A sampled image is rgba32f here.
// For several runs, name each input and output once for each. A state goes from one run to the next, and consts and
// params keep their last values. Extents are given as params are.
// Link with d3d12 and d3dcompiler.
#include <d3d12.h>
#include <d3dcompiler.h>
#include <wrl/client.h>

#include <algorithm>
#include <array>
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

struct Piece {
  ComPtr<ID3D12Resource> resource;
  size_t bytes;
};

class Pipeline {
 public:
  explicit Pipeline(const std::string& folder)
      : manifest(json::parse(load(folder + "/manifest.json"))), folder_(folder) {
    if ((manifest.at("version") != 1 && manifest.at("version") != 2) || manifest.at("target") != "hlsl")
      throw std::runtime_error(folder + " is not an HLSL export of version 1 or 2");
    open_device();
    for (const json& buffer : manifest.at("buffers")) {
      auto& pieces = buffers_.emplace_back();
      for (const json& bytes : buffer.at("pieces"))
        pieces.push_back(buffer.contains("image") ? allocate_texture(buffer)
                                                  : allocate(bytes, D3D12_HEAP_TYPE_DEFAULT));
      if (buffer.at("role") != "table") continue;
      upload(buffers_.back(), load(folder + "/" + buffer.at("file").at("name").get<std::string>()));
    }
    create_views();
    for (const json& param : manifest.at("params")) {
      const json& value = param.at("default");
      params_.push_back(value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>());
    }
  }

  /// Gives a param or an extent its value.
  void set(size_t number, double value) {
    const json& param = manifest.at("params").at(number);
    if (param.contains("least") && !(value >= param.at("least") && value <= param.at("default")))
      throw std::runtime_error(param.at("name").get<std::string>() + " is from " + param.at("least").dump() +
                               " to " + param.at("default").dump());
    params_[number] = value;
  }

  void write(const json& array, std::string bytes) {
    if (bytes.size() != bytes_of(array))
      throw std::runtime_error(array.at("name").get<std::string>() + " takes " + std::to_string(bytes_of(array)) +
                               " bytes");
    if (is_image(array)) return copy_texels(array, bytes, true);
    upload(pieces_of(array), std::move(bytes));
  }

  std::string read(const json& array) {
    std::string bytes;
    if (is_image(array)) {
      bytes.resize(bytes_of(array));
      copy_texels(array, bytes, false);
      return bytes;
    }
    for (const Piece& piece : pieces_of(array)) {
      const Piece staging = allocate(piece.bytes, D3D12_HEAP_TYPE_READBACK);
      list_->CopyResource(staging.resource.Get(), piece.resource.Get());
      finish();
      bytes.append(map(staging), piece.bytes);
    }
    return bytes.substr(0, bytes_of(array));
  }

  /// Call it after writing the consts.
  void set_up() {
    record(manifest.at("setup"));
    finish();
  }

  /// Each state starts as zeros, as new memory does, and then takes the value that the run before left for it.
  void run() {
    record(manifest.at("run"));
    finish();
    for (const json& state : manifest.at("arrays")) {
      for (const json& next : manifest.at("arrays")) {
        if (next.at("name") != state.value("state", "")) continue;
        for (size_t piece = 0; piece < pieces_of(state).size(); ++piece)
          list_->CopyResource(pieces_of(state)[piece].resource.Get(), pieces_of(next)[piece].resource.Get());
        finish();
      }
    }
  }

  const json manifest;

 private:
  struct Kernel {
    ComPtr<ID3D12RootSignature> signature;
    ComPtr<ID3D12PipelineState> state;
  };
  static constexpr UINT param_words = 32;

  const json& described(size_t buffer) const { return manifest.at("buffers").at(buffer); }
  bool is_image(const json& array) const { return described(array.at("buffer")).contains("image"); }
  const std::vector<Piece>& pieces_of(const json& array) const { return buffers_.at(array.at("buffer")); }

  /// At the extents in use.
  std::vector<size_t> shape_of(const json& array) const {
    std::vector<size_t> shape;
    for (const json& axis : array.value("dimensions", array.at("shape"))) {
      const auto number = [&](const char* name) { return axis.at(name).get<int64_t>(); };
      const auto extent = [&] { return static_cast<int64_t>(params_.at(number("param"))); };
      shape.push_back(axis.is_number()
                          ? axis.get<int64_t>()
                          : number("times") * ((extent() + number("add")) / number("divide")) + number("plus"));
    }
    return shape;
  }

  /// The layers, rows and bytes in a row that are in use of an image. They are its top left part.
  std::array<size_t, 3> texels_of(const json& array) const {
    const std::vector<size_t> shape = shape_of(array);
    const size_t texel = format_of(described(array.at("buffer")).at("image")).bytes;
    if (shape.size() == 4) return {shape[0], shape[1], shape[2] * texel};
    return {1, shape[0], shape[1] * texel};
  }

  /// The tool exports each array dense, from the start of its buffer. A type's name ends with its bits.
  size_t bytes_of(const json& array) const {
    if (is_image(array)) {
      const auto [layers, rows, row_bytes] = texels_of(array);
      return layers * rows * row_bytes;
    }
    const std::string type = array.at("type");
    size_t bytes = type == "bool" ? 1 : std::stoul(type.substr(type.find_first_of("123456789"))) / 8;
    for (const size_t extent : shape_of(array)) bytes *= extent;
    return bytes;
  }

  void upload(const std::vector<Piece>& pieces, std::string bytes) {
    size_t offset = 0;
    for (const Piece& piece : pieces) {
      if (bytes.size() < offset + piece.bytes) bytes.resize(offset + piece.bytes);
      const Piece staging = allocate(piece.bytes, D3D12_HEAP_TYPE_UPLOAD);
      std::memcpy(map(staging), &bytes[offset], piece.bytes);
      list_->CopyResource(piece.resource.Get(), staging.resource.Get());
      finish();
      offset += piece.bytes;
    }
  }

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
  void copy_texels(const json& array, std::string& texels, bool upload) {
    ID3D12Resource* texture = pieces_of(array)[0].resource.Get();
    const std::array<size_t, 3> used = texels_of(array);
    const D3D12_RESOURCE_DESC shape = texture->GetDesc();
    D3D12_TEXTURE_COPY_LOCATION image{texture, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX},
        rows{nullptr, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT};
    UINT64 bytes = 0;
    device_->GetCopyableFootprints(&shape, 0, 1, 0, &rows.PlacedFootprint, nullptr, nullptr, &bytes);
    const Piece staging = allocate(bytes, upload ? D3D12_HEAP_TYPE_UPLOAD : D3D12_HEAP_TYPE_READBACK);
    rows.pResource = staging.resource.Get();
    for (UINT layer = 0; layer < used[0]; ++layer) {
      const auto copy_rows = [&] {
        char* padded = map(staging);
        for (size_t row = 0; row < used[1]; ++row, padded += rows.PlacedFootprint.Footprint.RowPitch) {
          char* dense = &texels[(layer * used[1] + row) * used[2]];
          std::memcpy(upload ? padded : dense, upload ? dense : padded, used[2]);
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

  /// Gives each dispatch its place in the heap of views, and returns where the last ends.
  UINT place_views(const json& steps, UINT end) {
    for (const json& step : steps) {
      if (step.contains("repeat")) {
        end = place_views(step.at("steps"), end);
      } else {
        first_views_[&step] = end;
        end += static_cast<UINT>(step.at("bindings").size());
      }
    }
    return end;
  }

  void create_views() {
    const D3D12_DESCRIPTOR_HEAP_DESC heap{D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV,
                                          place_views(manifest.at("run"), place_views(manifest.at("setup"), 0)),
                                          D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE};
    check(device_->CreateDescriptorHeap(&heap, IID_PPV_ARGS(&views_)));
    view_bytes_ = device_->GetDescriptorHandleIncrementSize(heap.Type);
    for (auto [step, place] : first_views_) {
      for (const json& binding : step->at("bindings"))
        create_view(binding, {views_->GetCPUDescriptorHandleForHeapStart().ptr + view_bytes_ * place++});
    }
  }

  void dispatch(const json& step) {
    const size_t shader = step.at("shader");
    char block[4 * param_words]{};
    for (const json& field : manifest.at("shaders").at(shader).at("params").at("fields")) {
      const double value = field.contains("size") ? field.at("size").get<double>() : params_.at(field.at("param"));
      const auto put = [&](auto typed) {
        std::memcpy(block + field.at("offset").get<int>(), &typed, sizeof typed);
      };
      const std::string type = field.at("type");
      type == "i32"   ? put(static_cast<int32_t>(value))
      : type == "f32" ? put(static_cast<float>(value))
                      : put(value);
    }
    list_->SetDescriptorHeaps(1, views_.GetAddressOf());
    if (kernels_.count(shader) == 0)
      kernels_[shader] = compile(manifest.at("shaders").at(shader), step.at("bindings"));
    list_->SetPipelineState(kernels_[shader].state.Get());
    list_->SetComputeRootSignature(kernels_[shader].signature.Get());
    list_->SetComputeRootDescriptorTable(
        0, {views_->GetGPUDescriptorHandleForHeapStart().ptr + view_bytes_ * first_views_.at(&step)});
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
          repeat.contains("count") ? repeat.at("count").get<double>() : params_.at(repeat.at("param"));
      for (int64_t round = 0; round < rounds; round += repeat.value("rounds_a_pass", 1)) record(step.at("steps"));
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
  std::vector<double> params_;
  ComPtr<ID3D12Device> device_;
  ComPtr<ID3D12CommandQueue> queue_;
  ComPtr<ID3D12CommandAllocator> allocator_;
  ComPtr<ID3D12GraphicsCommandList> list_;
  ComPtr<ID3D12Fence> fence_;
  UINT64 submitted_ = 0;
  std::map<size_t, Kernel> kernels_;
  std::vector<std::vector<Piece>> buffers_;
  ComPtr<ID3D12DescriptorHeap> views_;
  size_t view_bytes_ = 0;
  std::map<const json*, UINT> first_views_;  ///< By dispatch.
};

/// Whether it is a state, or the output that is to be the state of the next run.
bool is_state(const json& arrays, const std::string& name) {
  return std::any_of(arrays.begin(), arrays.end(), [&](const json& array) {
    return array.contains("state") && (array.at("name") == name || array.at("state") == name);
  });
}

void run_once(Pipeline& pipeline, std::map<std::string, std::string> given, bool first) {
  const json &params = pipeline.manifest.at("params"), &arrays = pipeline.manifest.at("arrays");
  for (size_t i = 0; i < params.size(); ++i) {
    if (const auto value = given.extract(params[i].at("name").get<std::string>()))
      pipeline.set(i, std::stod(value.mapped()));
  }
  bool must_set_up = first;
  std::map<const json*, std::string> outputs;
  for (const json& array : arrays) {
    const std::string name = array.at("name"), role = array.at("role");
    const auto file = given.extract(name);
    if (!file && (is_state(arrays, name) || (role == "const" && !first))) continue;
    if (!file) throw std::runtime_error(name + " needs a file for each run");
    must_set_up = must_set_up || role == "const";
    if (role == "output") {
      outputs[&array] = file.mapped();
    } else {
      pipeline.write(array, load(file.mapped()));
    }
  }
  if (!given.empty()) throw std::runtime_error("the program has no name " + given.begin()->first);
  if (must_set_up) pipeline.set_up();
  pipeline.run();
  for (const auto& [array, path] : outputs) {
    std::ofstream file(path, std::ios::binary);
    file << pipeline.read(*array) << std::flush;
    if (!file) throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: run_d3d12 FOLDER NAME=VALUE...");
  Pipeline pipeline(argv[1]);
  std::vector<std::map<std::string, std::string>> runs;
  std::map<std::string, size_t> times_named;
  for (const std::string& word : std::vector<std::string>(argv + 2, argv + argc)) {
    const std::string name = word.substr(0, word.find('='));
    const size_t run = times_named[name]++;
    if (run == runs.size()) runs.emplace_back();
    runs[run][name] = word.substr(word.find('=') + 1);
  }
  for (size_t run = 0; run < runs.size(); ++run) run_once(pipeline, runs[run], run == 0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
