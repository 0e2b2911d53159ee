// Runs a folder from `faltung export --target msl` on Metal, with nothing of Faltung's.
//
//   swiftc run_metal.swift && ./run_metal FOLDER x=x.bin gain=0.5 y=y.bin
//
// A file holds an array's raw bytes, or an image's texels with no gaps. A sampled image is rgba32f here.
import CoreGraphics  // A command-line tool finds the default device only if it links this.
import Foundation
import Metal

let formats: [String: (metal: MTLPixelFormat, bytes: Int)] = [
  "r32f": (.r32Float, 4), "rg32f": (.rg32Float, 8), "rgba32f": (.rgba32Float, 16), "sampled": (.rgba32Float, 16),
  "r16f": (.r16Float, 2), "rg16f": (.rg16Float, 4), "rgba16f": (.rgba16Float, 8), "r11g11b10f": (.rg11b10Float, 4),
  "rgba8": (.rgba8Unorm, 4), "bgra8": (.bgra8Unorm, 4), "rgb10a2": (.rgb10a2Unorm, 4),
]

struct Manifest: Decodable {
  struct File: Decodable { let name: String }
  struct Port: Decodable { let name, role, type: String, shape: [Int], buffer: Int, state: String? }
  struct Param: Decodable { let name: String, `default`: Double }
  struct Image: Decodable {
    let format: String, width: Int, height: Int, layers: Int?
    var rowBytes: Int { width * formats[format]!.bytes }
  }
  struct Buffer: Decodable { let pieces: [Int], file: File?, image: Image? }
  struct Field: Decodable { let param, size: Int?, offset: Int, type: String }
  struct Block: Decodable { let binding, bytes: Int, fields: [Field] }
  struct Shader: Decodable { let file: File, entry: String, threads: Int, params: Block }
  struct Binding: Decodable { let buffer, piece: Int }
  struct Rounds: Decodable { let count, param: Int? }
  struct Step: Decodable { let shader: Int?, groups: [Int]?, bindings: [Binding]?, `repeat`: Rounds?, steps: [Step]? }

  let version: Int, target: String
  let arrays: [Port], params: [Param], buffers: [Buffer], shaders: [Shader], setup: [Step], run: [Step]
}

func fail(_ message: String) -> Never {
  FileHandle.standardError.write(Data((message + "\n").utf8))
  exit(1)
}

final class Pipeline {
  let manifest: Manifest
  var params: [Double]
  private let queue: MTLCommandQueue
  private let kernels: [MTLComputePipelineState]
  private let buffers: [[MTLBuffer]]
  private let textures: [MTLTexture?]  // An image's buffer only carries its texels to and from the host.

  init(folder: URL) throws {
    let decoder = JSONDecoder()
    decoder.nonConformingFloatDecodingStrategy = .convertFromString(
      positiveInfinity: "inf", negativeInfinity: "-inf", nan: "nan")
    let manifest = try decoder.decode(Manifest.self, from: Data(contentsOf: folder.appendingPathComponent("manifest.json")))
    guard manifest.version == 1, manifest.target == "msl" else { fail("this is not an MSL export of version 1") }
    guard let device = MTLCreateSystemDefaultDevice(), let queue = device.makeCommandQueue() else { fail("no device") }
    self.manifest = manifest
    self.queue = queue
    params = manifest.params.map { $0.default }

    let options = MTLCompileOptions()
    options.fastMathEnabled = false
    kernels = try manifest.shaders.map { (shader) -> MTLComputePipelineState in
      let source = try String(contentsOf: folder.appendingPathComponent(shader.file.name), encoding: .utf8)
      let library = try device.makeLibrary(source: source, options: options)
      return try device.makeComputePipelineState(function: library.makeFunction(name: shader.entry)!)
    }
    buffers = manifest.buffers.map { $0.pieces.map { device.makeBuffer(length: $0, options: .storageModeShared)! } }
    textures = manifest.buffers.map { (buffer) -> MTLTexture? in
      guard let image = buffer.image else { return nil }
      let texture = MTLTextureDescriptor.texture2DDescriptor(
        pixelFormat: formats[image.format]!.metal, width: image.width, height: image.height, mipmapped: false)
      texture.textureType = image.layers == nil ? .type2D : .type2DArray
      texture.arrayLength = image.layers ?? 1
      texture.usage = image.format == "sampled" ? [.shaderRead] : [.shaderRead, .shaderWrite]
      texture.storageMode = .private
      return device.makeTexture(descriptor: texture)!
    }
    for (number, buffer) in manifest.buffers.enumerated() {
      if let table = buffer.file { write(number, try Data(contentsOf: folder.appendingPathComponent(table.name))) }
    }
  }

  func write(_ buffer: Int, _ bytes: Data) {
    var rest = bytes
    for piece in buffers[buffer] {
      let part = UnsafeMutableRawBufferPointer(start: piece.contents(), count: piece.length)
      part.copyBytes(from: rest.prefix(piece.length))
      rest = rest.dropFirst(piece.length)
    }
  }

  func read(_ buffer: Int) -> Data {
    buffers[buffer].reduce(Data()) { $0 + Data(bytes: $1.contents(), count: $1.length) }
  }

  /// The manifest's `setup`, after the consts are written, or its `run`.
  func perform(_ steps: [Manifest.Step]) throws {
    let commands = queue.makeCommandBuffer()!
    copyTexels(commands, upload: true)
    let encoder = commands.makeComputeCommandEncoder()!  // It is serial, which is all that a barrier asks.
    encode(steps, encoder)
    encoder.endEncoding()
    copyTexels(commands, upload: false)
    commands.commit()
    commands.waitUntilCompleted()
    if let error = commands.error { throw error }
  }

  private func copyTexels(_ commands: MTLCommandBuffer, upload: Bool) {
    let blit = commands.makeBlitCommandEncoder()!, origin = MTLOrigin()
    for (number, buffer) in manifest.buffers.enumerated() {
      guard let image = buffer.image, let texture = textures[number] else { continue }
      let size = MTLSize(width: image.width, height: image.height, depth: 1), plane = image.rowBytes * image.height
      for layer in 0..<texture.arrayLength {
        if upload {
          blit.copy(
            from: buffers[number][0], sourceOffset: layer * plane, sourceBytesPerRow: image.rowBytes,
            sourceBytesPerImage: plane, sourceSize: size,
            to: texture, destinationSlice: layer, destinationLevel: 0, destinationOrigin: origin)
        } else {
          blit.copy(
            from: texture, sourceSlice: layer, sourceLevel: 0, sourceOrigin: origin, sourceSize: size,
            to: buffers[number][0], destinationOffset: layer * plane, destinationBytesPerRow: image.rowBytes,
            destinationBytesPerImage: plane)
        }
      }
    }
    blit.endEncoding()
  }

  private func encode(_ steps: [Manifest.Step], _ encoder: MTLComputeCommandEncoder) {
    for step in steps {
      if let rounds = step.repeat {
        for _ in 0..<max(0, rounds.count ?? Int(params[rounds.param!])) { encode(step.steps!, encoder) }
        continue
      }
      let shader = manifest.shaders[step.shader!], groups = step.groups!
      encoder.setComputePipelineState(kernels[step.shader!])
      for (slot, binding) in step.bindings!.enumerated() {
        if let texture = textures[binding.buffer] {
          encoder.setTexture(texture, index: slot)
        } else {
          encoder.setBuffer(buffers[binding.buffer][binding.piece], offset: 0, index: slot)
        }
      }
      var block = [UInt32](repeating: 0, count: shader.params.bytes / 4)
      for field in shader.params.fields {
        let value = field.size.map { Double($0) } ?? params[field.param!]
        let word = field.offset / 4
        switch field.type {
        case "i32": block[word] = UInt32(bitPattern: Int32(value))
        case "f32": block[word] = Float(value).bitPattern
        default:
          block[word] = UInt32(truncatingIfNeeded: value.bitPattern)
          block[word + 1] = UInt32(value.bitPattern >> 32)
        }
      }
      if !block.isEmpty { encoder.setBytes(block, length: shader.params.bytes, index: shader.params.binding) }
      encoder.dispatchThreadgroups(
        MTLSize(width: groups[0], height: groups[1], depth: groups[2]),
        threadsPerThreadgroup: MTLSize(width: shader.threads, height: 1, depth: 1))
    }
  }
}

/// The tool exports each array dense, from the start of its buffer. A type's name ends with its bits.
func size(of array: Manifest.Port) -> Int {
  if let image = pipeline.manifest.buffers[array.buffer].image {
    return image.rowBytes * image.height * (image.layers ?? 1)
  }
  return array.shape.reduce((Int(array.type.dropFirst()) ?? 8) / 8, *)
}

guard CommandLine.arguments.count > 1 else { fail("usage: run_metal FOLDER NAME=VALUE...") }
let pipeline = try Pipeline(folder: URL(fileURLWithPath: CommandLine.arguments[1]))
var files: [String: URL] = [:]
for word in CommandLine.arguments.dropFirst(2) {
  let parts = word.split(separator: "=", maxSplits: 1).map { String($0) }
  guard parts.count == 2 else { fail("\(word) is not NAME=VALUE") }
  if let param = pipeline.manifest.params.firstIndex(where: { $0.name == parts[0] }), let value = Double(parts[1]) {
    pipeline.params[param] = value
  } else {
    files[parts[0]] = URL(fileURLWithPath: parts[1])
  }
}
let names = pipeline.manifest.arrays.map { $0.name }
// A state with no file starts as zeros. Its next value is the output that `state` names.
let states = pipeline.manifest.arrays.filter { $0.state != nil }.flatMap { [$0.name, $0.state!] }
guard Set(files.keys).union(states) == Set(names) else { fail("give a file for each of \(names), and a number for any param") }
for array in pipeline.manifest.arrays where array.role != "output" && files[array.name] != nil {
  let bytes = try Data(contentsOf: files[array.name]!)
  guard bytes.count == size(of: array) else { fail("\(array.name) takes \(size(of: array)) bytes") }
  pipeline.write(array.buffer, bytes)
}
try pipeline.perform(pipeline.manifest.setup)
try pipeline.perform(pipeline.manifest.run)
for array in pipeline.manifest.arrays where array.role == "output" && files[array.name] != nil {
  try pipeline.read(array.buffer).prefix(size(of: array)).write(to: files[array.name]!)
}
