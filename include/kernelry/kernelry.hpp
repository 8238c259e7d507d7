#pragma once

#include <kernelry/cache.hpp>
#include <kernelry/compiler.hpp>
#include <kernelry/device.hpp>
#include <kernelry/dispatch.hpp>
#include <kernelry/dtype.hpp>
#include <kernelry/error.hpp>
#include <kernelry/io.hpp>
#include <kernelry/kernel.hpp>
#include <kernelry/operator.hpp>
#include <kernelry/ops.hpp>
#include <kernelry/queue.hpp>
#include <kernelry/registry.hpp>
#include <kernelry/settings.hpp>
#include <kernelry/shape.hpp>
#include <kernelry/source.hpp>
#include <kernelry/tensor.hpp>
