// What an operator is written with. The built-in operators use nothing else.
#pragma once

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/block_format.hpp>
#include <kernelry/extend/call.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/rows.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/window.hpp>
#include <kernelry/kernelry.hpp>
