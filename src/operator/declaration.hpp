#pragma once

#include <kernelry/extend/declare.hpp>

namespace kernelry {

/// Every Operator is one of these.
class Declaration final : public Operator {
public:
  Declaration(OperatorInfo info, std::vector<OptionField> fields, Implementation implementation)
      : Operator(std::move(info)), fields(std::move(fields)), implementation(std::move(implementation)) {}

  /// The attributes in the options that a Call was given.
  std::vector<Attribute> attributes_of(const void* options, const std::type_info& type) const;

  /// None if it has no options struct.
  const std::vector<OptionField> fields;
  const Implementation implementation;
};

}  // namespace kernelry
