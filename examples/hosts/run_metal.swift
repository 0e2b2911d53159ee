// Runs a folder from `faltung export --target msl` on Metal, with nothing of Faltung's.
//
//   swiftc run_metal.swift && ./run_metal FOLDER x=x.bin gain=0.5 y=y.bin
//
// A file holds an array's raw bytes, or an image's texels with no gaps. A sampled image is rgba32f here.
// For several runs, name each input and output once for each. A state goes from one run to the next, and consts and
// params keep their last values. Extents are given as params are.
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
  struct Formula: Decodable { let param, add, divide, times, plus: Int }
  enum Dimension: Decodable {
    case fixed(Int), varying(Formula)
    init(from decoder: Decoder) throws {
      if let size = try? Int(from: decoder) { self = .fixed(size) } else { self = .varying(try Formula(from: decoder)) }
    }
  }
  struct Port: Decodable {
    let name, role, type: String, shape: [Int], dimensions: [Dimension]?, buffer: Int, state: String?
  }
  struct Param: Decodable { let name: String, `default`: Double, least: Double? }
  struct Image: Decodable {
    let format: String, width: Int, height: Int, layers: Int?
    var rowBytes: Int { width * formats[format]!.bytes }
  }
  struct Buffer: Decodable { let pieces: [Int], file: File?, image: Image? }
  struct Field: Decodable { let param, size: Int?, offset: Int, type: String }
  struct Block: Decodable { let binding, bytes: Int, fields: [Field] }
  struct Shader: Decodable { let file: File, entry: String, threads: Int, params: Block }
  struct Binding: Decodable { let buffer, piece: Int }
  struct Rounds: Decodable { let count, param, rounds_a_pass: Int? }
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
  private var params: [Double]
  private let queue: MTLCommandQueue
  private let kernels: [MTLComputePipelineState]
  private let buffers: [[MTLBuffer]]
  private let textures: [MTLTexture?]  // An image's buffer only carries its texels to and from the host.

  init(folder: URL) throws {
    let decoder = JSONDecoder()
    decoder.nonConformingFloatDecodingStrategy = .convertFromString(
      positiveInfinity: "inf", negativeInfinity: "-inf", nan: "nan")
    let manifest = try decoder.decode(Manifest.self, from: Data(contentsOf: folder.appendingPathComponent("manifest.json")))
    guard [1, 2].contains(manifest.version), manifest.target == "msl" else {
      fail("this is not an MSL export of version 1 or 2")
    }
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
      if let table = buffer.file { fill(number, try Data(contentsOf: folder.appendingPathComponent(table.name))) }
    }
  }

  /// Gives a param or an extent its value.
  func set(_ number: Int, _ value: Double) {
    let param = manifest.params[number]
    if let least = param.least, !(least...param.default).contains(value) {
      fail("\(param.name) is from \(Int(least)) to \(Int(param.default))")
    }
    params[number] = value
  }

  func write(_ array: Manifest.Port, _ bytes: Data) {
    let parts = self.parts(of: array), size = parts.reduce(0) { $0 + $1.count }
    guard bytes.count == size else { fail("\(array.name) takes \(size) bytes") }
    var whole = content(array.buffer), rest = bytes
    for part in parts {
      whole.replaceSubrange(part, with: rest.prefix(part.count))
      rest = rest.dropFirst(part.count)
    }
    fill(array.buffer, whole)
  }

  func read(_ array: Manifest.Port) -> Data {
    let whole = content(array.buffer)
    return parts(of: array).reduce(into: Data()) { $0.append(whole[$1]) }
  }

  /// Call it after writing the consts.
  func setUp() throws { try perform(manifest.setup) }

  /// Each state starts as zeros, as new memory does, and then takes the value that the run before left for it.
  func run() throws {
    try perform(manifest.run)
    for state in manifest.arrays {
      if let next = manifest.arrays.first(where: { $0.name == state.state }) { fill(state.buffer, content(next.buffer)) }
    }
  }

  /// At the extents in use.
  private func shape(of array: Manifest.Port) -> [Int] {
    guard let dimensions = array.dimensions else { return array.shape }
    return dimensions.map { (dimension) -> Int in
      switch dimension {
      case .fixed(let size): return size
      case .varying(let formula):
        let steps = (Int(params[formula.param]) + formula.add) / formula.divide
        return formula.times * steps + formula.plus
      }
    }
  }

  /// The bytes of its buffer that an array takes. The tool exports it dense, or as the top left part of its image.
  private func parts(of array: Manifest.Port) -> [Range<Int>] {
    var used = shape(of: array)
    guard let image = manifest.buffers[array.buffer].image else {
      let bits = Int(array.type.drop(while: { $0.isLetter })) ?? 8
      return [0..<used.reduce(bits / 8, *)]
    }
    if used.count < 4 { used.insert(1, at: 0) }
    let rowBytes = used[2] * formats[image.format]!.bytes
    return (0..<used[0] * used[1]).map { (row) -> Range<Int> in
      let start = (row / used[1] * image.height + row % used[1]) * image.rowBytes
      return start..<start + rowBytes
    }
  }

  private func fill(_ buffer: Int, _ bytes: Data) {
    var rest = bytes
    for piece in buffers[buffer] {
      let part = UnsafeMutableRawBufferPointer(start: piece.contents(), count: piece.length)
      part.copyBytes(from: rest.prefix(piece.length))
      rest = rest.dropFirst(piece.length)
    }
  }

  private func content(_ buffer: Int) -> Data {
    buffers[buffer].reduce(Data()) { $0 + Data(bytes: $1.contents(), count: $1.length) }
  }

  private func perform(_ steps: [Manifest.Step]) throws {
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
        let count = rounds.count ?? Int(params[rounds.param!])
        for _ in stride(from: 0, to: count, by: rounds.rounds_a_pass ?? 1) { encode(step.steps!, encoder) }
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

func runOnce(_ pipeline: Pipeline, _ words: [String: String], first: Bool) throws {
  let manifest = pipeline.manifest
  var given = words
  for (number, param) in manifest.params.enumerated() {
    guard let word = given.removeValue(forKey: param.name) else { continue }
    guard let value = Double(word) else { fail("\(param.name) takes a number") }
    pipeline.set(number, value)
  }
  var mustSetUp = first
  var outputs: [(Manifest.Port, URL)] = []
  for array in manifest.arrays {
    guard let path = given.removeValue(forKey: array.name) else {
      let isState = array.state != nil || manifest.arrays.contains { $0.state == array.name }
      if isState || (array.role == "const" && !first) { continue }
      fail("\(array.name) needs a file for each run")
    }
    mustSetUp = mustSetUp || array.role == "const"
    if array.role == "output" {
      outputs.append((array, URL(fileURLWithPath: path)))
    } else {
      pipeline.write(array, try Data(contentsOf: URL(fileURLWithPath: path)))
    }
  }
  if let name = given.keys.first { fail("the program has no name \(name)") }
  if mustSetUp { try pipeline.setUp() }
  try pipeline.run()
  for (array, file) in outputs { try pipeline.read(array).write(to: file) }
}

guard CommandLine.arguments.count > 2 else { fail("usage: run_metal FOLDER NAME=VALUE...") }
let pipeline = try Pipeline(folder: URL(fileURLWithPath: CommandLine.arguments[1]))
var runs: [[String: String]] = []
for word in CommandLine.arguments.dropFirst(2) {
  let parts = word.split(separator: "=", maxSplits: 1).map { String($0) }
  guard parts.count == 2 else { fail("\(word) is not NAME=VALUE") }
  let number = runs.firstIndex { $0[parts[0]] == nil } ?? runs.count
  if number == runs.count { runs.append([:]) }
  runs[number][parts[0]] = parts[1]
}
for (number, given) in runs.enumerated() { try runOnce(pipeline, given, first: number == 0) }
