// Sounds through libsndfile. Integer samples are read and written as counts, and never scaled here.
#include <fmt/core.h>
#include <sndfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "formats/codec.h"

namespace faltung::formats {
namespace {

using SoundFile = std::shared_ptr<SNDFILE>;

/// Null, with the library's reason and its number, if it fails.
struct Opened {
  SoundFile sound;
  int fault = 0;
  std::string reason;
};

Opened open(const File& file, int mode, SF_INFO& info) {
  static std::mutex last_failure;  // libsndfile keeps it in a global.
  const std::lock_guard lock(last_failure);
  const int descriptor = dup(fileno(file.stream()));  // It closes this even if it fails.
  lseek(descriptor, 0, SEEK_SET);
  if (SNDFILE* sound = sf_open_fd(descriptor, mode, &info, SF_TRUE)) return {{sound, sf_close}};
  return {nullptr, sf_error(nullptr), sf_strerror(nullptr)};
}

struct Samples {
  int subtype;
  Storage storage;
  int bits;
};

/// The others decode to 16 bits. Those that are written come first.
constexpr std::array<Samples, 11> sample_types{{{SF_FORMAT_PCM_U8, Storage::I16, 8},
                                                {SF_FORMAT_PCM_16, Storage::I16, 16},
                                                {SF_FORMAT_PCM_24, Storage::I32, 24},
                                                {SF_FORMAT_PCM_32, Storage::I32, 32},
                                                {SF_FORMAT_FLOAT, Storage::F32, 32},
                                                {SF_FORMAT_DOUBLE, Storage::F64, 64},
                                                {SF_FORMAT_PCM_S8, Storage::I16, 8},
                                                {SF_FORMAT_ALAC_20, Storage::I32, 24},
                                                {SF_FORMAT_ALAC_24, Storage::I32, 24},
                                                {SF_FORMAT_ALAC_32, Storage::I32, 32},
                                                {SF_FORMAT_DWVW_24, Storage::I32, 24}}};

Samples samples_in(int format) {
  const int subtype = format & SF_FORMAT_SUBMASK, container = format & SF_FORMAT_TYPEMASK;
  constexpr int mpeg = 0x230000;  // Named since version 1.1.
  if (container == SF_FORMAT_OGG || container == mpeg) return {subtype, Storage::F32, 32};
  const auto found = std::ranges::find(sample_types, subtype, &Samples::subtype);
  return found == sample_types.end() ? Samples{subtype, Storage::I16, 16} : *found;
}

/// Reads or writes samples, and returns how many bytes. libsndfile keeps a count in the top bits of its type.
template <class Sample, auto Read, auto Write>
int64_t transfer_as(SNDFILE* sound, int mode, ByteSpan bytes, int bits) {
  const std::span samples(reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample));
  const int64_t read = mode == SFM_READ ? Read(sound, samples.data(), std::ssize(samples)) : std::ssize(samples);
  if constexpr (std::is_integral_v<Sample>) {
    const int shift = 8 * int{sizeof(Sample)} - bits;
    for (Sample& sample : samples.first(read))
      sample = static_cast<Sample>(mode == SFM_READ ? sample >> shift : sample << shift);
  }
  return (mode == SFM_READ ? read : Write(sound, samples.data(), read)) * int64_t{sizeof(Sample)};
}

int64_t transfer(SNDFILE* sound, int mode, ByteSpan bytes, const FileArray& array) {
  const int size = array.element.bytes;
  const auto typed = array.element.is_floating()
                         ? (size == 4 ? transfer_as<float, sf_read_float, sf_write_float>
                                      : transfer_as<double, sf_read_double, sf_write_double>)
                         : (size == 2 ? transfer_as<short, sf_read_short, sf_write_short>
                                      : transfer_as<int, sf_read_int, sf_write_int>);
  const int64_t done = typed(sound, mode, bytes, array.sound->bits);
  if (sf_error(sound) != SF_ERR_NO_ERROR)
    throw Refusal(mode == SFM_READ ? "its samples are damaged" : sf_strerror(sound));
  return done;
}

/// FLAC and Ogg have one order of speakers for each count of channels.
std::vector<int> usual_speakers(const SF_INFO& info) {
  constexpr std::array<std::string_view, 6> flac{"LRC", "LRlr", "LRClr", "LRCElr", "LRCEcst", "LRCElrst"};
  const int container = info.format & SF_FORMAT_TYPEMASK;
  if ((container != SF_FORMAT_FLAC && container != SF_FORMAT_OGG) || info.channels < 3 || info.channels > 8)
    return {};
  constexpr std::array<std::string_view, 6> ogg{"LCR", "LRlr", "LCRlr", "LCRlrE", "LCRstcE", "LCRstlrE"};
  constexpr std::string_view letters = "LRC...clrE..st";  // From SF_CHANNEL_MAP_LEFT on.
  std::vector<int> speakers;
  for (const char letter : (container == SF_FORMAT_FLAC ? flac : ogg)[info.channels - 3])
    speakers.push_back(SF_CHANNEL_MAP_LEFT + static_cast<int>(letters.find(letter)));
  return speakers;
}

Metadata metadata_of(SNDFILE* sound, const SF_INFO& info) {
  Metadata metadata{.speakers = std::vector<int>(info.channels)};
  for (int name = SF_STR_FIRST; name <= SF_STR_LAST; ++name) {
    if (const char* text = sf_get_string(sound, name); text && name != SF_STR_SOFTWARE) metadata.texts[name] = text;
  }
  const auto take = [&](int get, int set, size_t size) {
    std::string record(size, '\0');
    if (sf_command(sound, get, record.data(), static_cast<int>(size))) metadata.records[set] = record;
  };
  uint32_t cues = 0;
  sf_command(sound, SFC_GET_CUE_COUNT, &cues, sizeof cues);
  take(SFC_GET_CUE, SFC_SET_CUE, sizeof cues + cues * sizeof(SF_CUE_POINT));
  take(SFC_GET_INSTRUMENT, SFC_SET_INSTRUMENT, sizeof(SF_INSTRUMENT));
  take(SFC_GET_BROADCAST_INFO, SFC_SET_BROADCAST_INFO, sizeof(SF_BROADCAST_INFO) + 8192);  // With its history.
  if (!sf_command(sound, SFC_GET_CHANNEL_MAP_INFO, metadata.speakers.data(), info.channels * int{sizeof(int)}))
    metadata.speakers = usual_speakers(info);
  return metadata;
}

/// libsndfile reads what there is, and notes it in its log. A program that writes to a pipe gives a huge length.
std::string shortfall_of(SNDFILE* sound) {
  std::string log(4096, '\0');
  sf_command(sound, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size()));
  const size_t at = std::min({log.find("\ndata : "), log.find(" SSND : "), log.size()});
  long long promised = 0, found = 0;
  if (std::sscanf(log.c_str() + at, " %*4s : %lld (should be %lld", &promised, &found) < 2 ||
      promised >= 0x7F000000)
    return {};
  return fmt::format("its header promises {} bytes of samples, but only {} follow", promised, found);
}

/// Where seeking is inexact or the length is unknown, the samples are decoded once into a temporary file.
void decode_ahead(SNDFILE* sound, FileArray& array) {
  const File decoded;
  const SharedBytes block(array.size_of({4096, array.shape[1]}));
  while (const int64_t count = transfer(sound, SFM_READ, block, array)) decoded.append(block.first(count));
  array.shape[0] = decoded.size() / array.size_of({array.shape[1]});
  array.fetch = from_runs(array, 0, [decoded](int64_t offset, ByteSpan to) { decoded.read(offset, to); });
}

void encode(const FileArray& array, int container, const std::string& path) {
  const auto fits = [&](const Samples& type) {
    return element_of(type.storage) == array.element &&
           (array.element.is_floating() || type.bits == array.sound->bits);
  };
  int subtype = std::ranges::find_if(sample_types, fits)->subtype;
  if (subtype == SF_FORMAT_PCM_U8 && container == SF_FORMAT_FLAC) subtype = SF_FORMAT_PCM_S8;
  SF_INFO info{
      .samplerate = array.sound->rate, .channels = static_cast<int>(array.shape[1]), .format = container | subtype};
  const File file(path, "w+b");
  auto [sound, fault, reason] = open(file, SFM_WRITE, info);
  if (!sound) throw Refusal(reason);
  sf_command(sound.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);  // It has the time of day in it.
  Metadata metadata = array.metadata;
  for (const auto& [name, text] : metadata.texts) sf_set_string(sound.get(), name, text.c_str());
  for (auto& [command, record] : metadata.records) {
    if (command == SFC_SET_BROADCAST_INFO || metadata.shape[0] == array.shape[0])
      sf_command(sound.get(), command, record.data(), static_cast<int>(record.size()));
  }
  if (std::ssize(metadata.speakers) == info.channels)
    sf_command(sound.get(), SFC_SET_CHANNEL_MAP_INFO, metadata.speakers.data(), info.channels * int{sizeof(int)});
  SNDFILE* const open_sound = sound.get();
  errno = 0;
  for_each_band(array, all_of(array.shape), 1, [&](ByteSpan frames) {
    require_success(transfer(open_sound, SFM_WRITE, frames, array) == std::ssize(frames));
  });
  sound.reset();
  require_success(errno != ENOSPC && errno != EFBIG &&
                  errno != EDQUOT);  // Closing writes too, and tells of no fault.
}

}  // namespace

bool is_sound(const File& file) {
  SF_INFO info{};
  return open(file, SFM_READ, info).fault != SF_ERR_UNRECOGNISED_FORMAT;
}

FileArray decode_sound(const File& file, const Expected&) {
  SF_INFO info{};
  const Opened opened = open(file, SFM_READ, info);
  if (!opened.sound) throw Refusal("libsndfile cannot decode it: " + opened.reason);
  SNDFILE* const sound = opened.sound.get();
  const Samples samples = samples_in(info.format);
  FileArray array{.element = element_of(samples.storage),
                  .shape = {info.frames, info.channels},
                  .sound = Sound{info.samplerate, samples.bits},
                  .metadata = metadata_of(sound, info),
                  .doubt = shortfall_of(sound)};
  const Refusal cut(fmt::format("its header promises {}{}, but it ends too soon", name_of(array.element),
                                to_string(array.shape)));
  const bool counted = samples.subtype <= SF_FORMAT_DOUBLE && info.frames != SF_COUNT_MAX;
  if (!counted || !info.seekable || file.text(0, 3) == "ID3") {  // Behind that tag libsndfile seeks amiss.
    decode_ahead(sound, array);
    if (counted && array.shape[0] < info.frames) throw cut;
  } else {
    array.fetch = from_runs(array, 1, [open_sound = opened.sound, array, cut](int64_t offset, ByteSpan to) {
      const int64_t frame = offset / array.size_of({array.shape[1]});
      const bool there =
          sf_seek(open_sound.get(), 0, SEEK_CUR) == frame || sf_seek(open_sound.get(), frame, SEEK_SET) == frame;
      if (!there || transfer(open_sound.get(), SFM_READ, to, array) < std::ssize(to)) throw cut;
    });
  }
  if (array.shape[0] == 0) throw Refusal("it holds no samples");
  return array;
}

void encode_wav(const FileArray& array, const std::string& path) {
  constexpr int64_t most_plain_bytes = UINT32_MAX - (1 << 20);
  const bool placed = std::ssize(array.metadata.speakers) == array.shape[1];
  const bool plain =
      element_count(array.shape) * (array.element.is_floating() ? array.element.bytes : array.sound->bits / 8) <=
      most_plain_bytes;
  encode(array, !plain ? SF_FORMAT_RF64 : placed ? SF_FORMAT_WAVEX : SF_FORMAT_WAV, path);
}

void encode_flac(const FileArray& array, const std::string& path) { encode(array, SF_FORMAT_FLAC, path); }

}  // namespace faltung::formats
