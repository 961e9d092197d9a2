// On its own, since it is compiled again whenever a public header changes.

namespace opwright {

const char* library_abi() { return OPWRIGHT_ABI; }

}  // namespace opwright
