// Reaching a Surefoot server: credentials files, the channel, and calls that ride out an outage.

#pragma once

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include "surefoot_api/v1/surefoot.grpc.pb.h"

namespace surefoot {

// Every failure. The message names the field, the value and the remedy.
class Error : public std::runtime_error {
 public:
  Error(grpc::StatusCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  grpc::StatusCode code() const { return code_; }

 private:
  grpc::StatusCode code_;
};

// Where a server is, and how to prove who we are. With neither token nor certificate, the channel is not encrypted.
struct Credentials {
  std::string address = "localhost:7741";
  std::string token;
  std::string certificate;  // PEM to trust, in place of the system's authorities
  std::string server_name;  // the name in the server's certificate, whatever its address

  // Reads a file written by `surefoot token create`.
  static Credentials Load(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw Error(grpc::INVALID_ARGUMENT, "cannot read the credentials file " + path);
    google::protobuf::Struct json;
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const bool parsed = google::protobuf::util::JsonStringToMessage(text, &json).ok();
    const auto field = [&json](const char* name) { return (*json.mutable_fields())[name].string_value(); };
    if (!parsed || field("address").empty() || field("token").empty()) {
      throw Error(grpc::INVALID_ARGUMENT, path + " is not a credentials file: make one with `surefoot token create`");
    }
    return {field("address"), field("token"), field("certificate"), field("server_name")};
  }
};

struct Retries {
  // How long one attempt may take.
  std::chrono::seconds timeout{120};
  // How long a call keeps trying while the server is away, before it throws.
  std::chrono::seconds patience{600};
  // Called once in a call, when it first has to wait.
  std::function<void(const std::string&)> on_delay = [](const std::string& reason) {
    std::cerr << "surefoot: waiting for the server (" << reason << ")\n";
  };
};

// A fresh value for a request's `request_id`.
inline std::string NewRequestId() {
  std::random_device random;  // not seeded by the clock, which on a robot may be the same at every boot
  std::string id;
  for (int word = 0; word < 4; ++word) id += std::to_string(random()) + "-";
  return id;
}

// A channel to a server. Cheap to copy, and safe to share between threads.
class Connection {
 public:
  using Stub = v1::Surefoot::Stub;
  template <class Request, class Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  explicit Connection(const Credentials& credentials = {}, Retries retries = {})
      : stub_(v1::Surefoot::NewStub(OpenChannel(credentials))),
        token_(credentials.token),
        retries_(std::move(retries)) {}

  // Makes any call of the contract, sending the very same request again until the server answers.
  template <class Request, class Response>
  Response Call(Method<Request, Response> method, const Request& request) const {
    using namespace std::chrono;
    const auto give_up = steady_clock::now() + retries_.patience;
    const milliseconds first_pause(100), longest_pause(2000);
    for (auto pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
      grpc::ClientContext context;
      // Measured on the monotonic clock: a robot's wall clock may jump when it finds the network.
      context.set_deadline(
          gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_seconds(retries_.timeout.count(), GPR_TIMESPAN)));
      if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
      Response response;
      const grpc::Status status = (*stub_.*method)(&context, request, &response);
      if (status.ok()) return response;
      const auto code = status.error_code();
      const bool away = code == grpc::UNAVAILABLE || code == grpc::DEADLINE_EXCEEDED || code == grpc::CANCELLED;
      if (!away || steady_clock::now() >= give_up) throw Error(code, status.error_message());
      if (pause == first_pause && retries_.on_delay) retries_.on_delay(status.error_message());
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  static std::shared_ptr<grpc::Channel> OpenChannel(const Credentials& credentials) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
    // Pings find a link that went dead in the middle of a call.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    if (credentials.token.empty() && credentials.certificate.empty()) {
      return grpc::CreateCustomChannel(credentials.address, grpc::InsecureChannelCredentials(), arguments);
    }
    if (!credentials.server_name.empty()) arguments.SetSslTargetNameOverride(credentials.server_name);
    grpc::SslCredentialsOptions tls;
    tls.pem_root_certs = credentials.certificate;
    return grpc::CreateCustomChannel(credentials.address, grpc::SslCredentials(tls), arguments);
  }

  std::shared_ptr<Stub> stub_;
  std::string token_;
  Retries retries_;
};

}  // namespace surefoot
