// SPDX-License-Identifier: MIT
// Usage: leaker COUNT. Keeps COUNT files open, through C++'s standard library.
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace shop
{
template <typename T> struct Catalog {
	std::vector<T> files;

	__attribute__((noinline)) void load()
	{
		files.emplace_back("/dev/null"); // the leak
	}
};
} // namespace shop

int main(int, char **argv)
{
	shop::Catalog<std::ifstream> catalog;

	for (int left = std::stoi(argv[1]); left > 0; left--)
		catalog.load();
	std::cout << "ready" << std::endl;
	std::cin.get();
}
