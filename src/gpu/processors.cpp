// The table of known NVIDIA and AMD GPU architectures, with the CUDA or ROCm versions that can compile for
// each architecture and the products that contain it. Also lists AMD's generic targets.

#include "gpu/processors.hpp"

#include <set>

namespace slipway::gpu {

const std::vector<Processor>& known_processors() {
  // The columns are: name, added in, removed in, products.
  static const std::vector<Processor> table{
      // NVIDIA. The versions are CUDA's.
      {"sm_50", "6.0", "13.0", "m10"},
      {"sm_52", "6.5", "13.0", "m40 m60"},
      {"sm_53", "7.0", "13.0", ""},
      {"sm_60", "8.0", "13.0", "p100"},
      {"sm_61", "8.0", "13.0", "p4 p40 gtx1080 gtx1080ti"},
      {"sm_62", "8.0", "13.0", ""},
      {"sm_70", "9.0", "13.0", "v100"},
      {"sm_72", "9.1", "13.0", "xavier"},
      {"sm_75", "10.0", "", "t4 rtx2080 rtx2080ti"},
      {"sm_80", "11.0", "", "a30 a100 a800"},
      {"sm_86", "11.1", "", "a2 a10 a10g a16 a40 a4000 a5000 a6000 rtx3060 rtx3070 rtx3080 rtx3090"},
      {"sm_87", "11.4", "", "orin"},
      {"sm_88", "13.0", "", ""},
      {"sm_89", "11.8", "", "l4 l20 l40 l40s rtx4060 rtx4070 rtx4080 rtx4090 rtx6000ada"},
      {"sm_90", "11.8", "", "h20 h100 h200 h800 gh200"},
      {"sm_100", "12.8", "", "b100 b200 gb200"},
      {"sm_101", "12.8", "13.0", ""},
      {"sm_103", "12.9", "", "b300 gb300"},
      {"sm_107", "13.4", "", "rubin"},
      {"sm_110", "13.0", "", "thor"},
      {"sm_120", "12.8", "", "rtx5060 rtx5070 rtx5080 rtx5090 rtxpro6000"},
      {"sm_121", "12.9", "", "gb10 dgxspark"},

      // AMD. The versions are ROCm's. For gfx1154 to gfx1172, and from gfx1250, they are only lower bounds.
      {"gfx803", "1.0", "", ""},
      {"gfx900", "1.6", "", "mi25"},
      {"gfx902", "2.0", "", ""},
      {"gfx904", "2.0", "", ""},
      {"gfx906", "2.0", "", "mi50 mi60 radeonvii"},
      {"gfx908", "3.0", "", "mi100"},
      {"gfx909", "3.0", "", ""},
      {"gfx90a", "4.3", "", "mi200 mi210 mi250 mi250x"},
      {"gfx90c", "4.1", "", ""},
      {"gfx940", "5.2", "7.0", ""},
      {"gfx941", "5.7", "7.0", ""},
      {"gfx942", "5.7", "", "mi300 mi300a mi300x mi308x mi325 mi325x"},
      {"gfx950", "6.3", "", "mi350 mi350x mi355 mi355x"},
      {"gfx1010", "3.0", "", "rx5700xt"},
      {"gfx1011", "3.0", "", "v520"},
      {"gfx1012", "3.0", "", ""},
      {"gfx1013", "4.5", "", ""},
      {"gfx1030", "4.0", "", "v620 w6800 rx6800 rx6800xt rx6900xt"},
      {"gfx1031", "4.0", "", "rx6700xt"},
      {"gfx1032", "4.1", "", "rx6600"},
      {"gfx1033", "4.1", "", ""},
      {"gfx1034", "4.5", "", ""},
      {"gfx1035", "4.5", "", ""},
      {"gfx1036", "5.2", "", ""},
      {"gfx1100", "5.2", "", "w7800 w7900 rx7900xt rx7900xtx"},
      {"gfx1101", "5.2", "", "v710 w7700 rx7700xt rx7800xt"},
      {"gfx1102", "5.2", "", "rx7600"},
      {"gfx1103", "5.2", "", ""},
      {"gfx1150", "5.7", "", "strixpoint"},
      {"gfx1151", "5.7", "", "strixhalo"},
      {"gfx1152", "6.2", "", ""},
      {"gfx1153", "6.3", "", ""},
      {"gfx1154", "7.0", "", ""},
      {"gfx1170", "7.0", "", ""},
      {"gfx1171", "7.0", "", ""},
      {"gfx1172", "7.0", "", ""},
      {"gfx1200", "6.1", "", "rx9060 rx9060xt"},
      {"gfx1201", "6.1", "", "r9700 rx9070 rx9070xt"},
      {"gfx1250", "7.0", "", ""},
      {"gfx1251", "7.0", "", ""},
      {"gfx1310", "7.0", "", ""}};
  return table;
}

const Processor* find_processor(std::string_view name) {
  for (const Processor& processor : known_processors()) {
    if (processor.name == name) return &processor;
  }
  return nullptr;
}

const std::vector<GenericTarget>& known_generic_targets() {
  static const std::vector<GenericTarget> table{
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154"},
      {"gfx11-7-generic", "gfx1170 gfx1171 gfx1172"},
      {"gfx12-generic", "gfx1200 gfx1201"},
      {"gfx12-5-generic", "gfx1250 gfx1251"},
      {"gfx13-generic", "gfx1310"}};
  return table;
}

const GenericTarget* find_generic_target(std::string_view name) {
  for (const GenericTarget& target : known_generic_targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

bool is_tegra(std::string_view name) {
  static const std::set<std::string_view> names{"sm_53", "sm_62", "sm_72", "sm_87", "sm_101", "sm_110"};
  return names.contains(name);
}

}  // namespace slipway::gpu
