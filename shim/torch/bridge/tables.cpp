/* Reads the device checks from the native_functions.yaml that the wheel carries, and the other
 * refusals from the files that scripts/gen/torch_refusals.py writes. */
#include "tables.h"

#include <torch/version.h>

#include <fstream>
#include <map>
#include <sstream>
#include <unordered_set>
#include <vector>

namespace bridge
{

namespace
{

/* Never destroyed, since other threads may still run operators while the process exits. */
auto &device_checked = *new std::unordered_set<std::string>;
auto &refusals = *new std::map<std::pair<Table, std::string>, std::vector<Refusal>>;

/* An entry of the file begins with "- func: NAME(". Its operator has the check unless the entry
 * says otherwise. LibTorch's archives lack the file, and then no operator has the check. */
void read_device_checks(const std::string &package)
{
    constexpr std::string_view entry = "- func: ", no_check = "  device_check: NoCheck";
    std::ifstream file(package + "/../torchgen/packaged/ATen/native/native_functions.yaml");
    std::string name;
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(entry)) {
            name = "aten::" + line.substr(entry.size(), line.find('(') - entry.size());
            device_checked.insert(name);
        } else if (line.starts_with(no_check)) {
            device_checked.erase(name);
        }
    }
}

/* The table of this release of PyTorch, or else that of the nearest release. */
std::ifstream open_refusals(const std::string &sources, const char *name)
{
    constexpr int farthest = 100;
    for (int distance = 0; distance < farthest; distance++) {
        for (int minor : {TORCH_VERSION_MINOR + distance, TORCH_VERSION_MINOR - distance}) {
            std::ifstream file(c10::str(sources, "/refusals/2.", minor, "/", name, ".txt"));
            if (file)
                return file;
        }
    }
    TORCH_CHECK(false, sources, "/refusals has no table");
}

/* A row is: OPERATOR CONDITION ANSWER. Only the answer may have spaces. */
void read_refusals(const std::string &sources, Table table, const char *name)
{
    std::ifstream file = open_refusals(sources, name);
    for (std::string line; std::getline(file, line);) {
        std::istringstream row(line);
        std::string op;
        Refusal refused;
        if (!line.starts_with('#') &&
            std::getline(row >> op >> refused.condition >> std::ws, refused.answer))
            refusals[{table, op}].push_back(refused);
    }
}

} // namespace

void read_tables(torch_folders folders)
{
    read_refusals(folders.sources, Table::dense, "dense");
    read_refusals(folders.sources, Table::sparse, "sparse");
    read_refusals(folders.sources, Table::determinism, "determinism");
    read_device_checks(folders.package);
}

bool has_device_check(const std::string &name)
{
    return device_checked.contains(name);
}

std::span<const Refusal> refusals_of(Table table, const std::string &base_name)
{
    auto found = refusals.find({table, base_name});
    return found == refusals.end() ? std::span<const Refusal>() : found->second;
}

} // namespace bridge
