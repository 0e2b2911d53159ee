// In the libstdc++ of Debian's MinGW 12.2, std::filesystem converts names by the "C" locale, and so garbles all
// that is not ASCII. These take the place of that conversion, and make it UTF-8.
#include <codecvt>
#include <locale>

namespace {

const std::codecvt_utf8_utf16<wchar_t>& utf8() {
  static const std::codecvt_utf8_utf16<wchar_t> facet;
  return facet;
}

}  // namespace

using Facet = std::codecvt<wchar_t, char, std::mbstate_t>;

Facet::result Facet::do_in(state_type& state, const char* from, const char* from_end, const char*& from_next,
                           wchar_t* to, wchar_t* to_end, wchar_t*& to_next) const {
  return utf8().in(state, from, from_end, from_next, to, to_end, to_next);
}

Facet::result Facet::do_out(state_type& state, const wchar_t* from, const wchar_t* from_end,
                            const wchar_t*& from_next, char* to, char* to_end, char*& to_next) const {
  return utf8().out(state, from, from_end, from_next, to, to_end, to_next);
}

int Facet::do_length(state_type& state, const char* from, const char* end, size_t most) const {
  return utf8().length(state, from, end, most);
}

int Facet::do_encoding() const noexcept { return 0; }
int Facet::do_max_length() const noexcept { return 4; }
