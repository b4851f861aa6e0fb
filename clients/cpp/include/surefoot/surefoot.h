// The robot's loop: define a study, ask for settings, report what happened. See robot.cc for an example.
// Anything else in the contract is a `Connection::Call` away.

#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "surefoot/connection.h"

namespace surefoot {

// Builds a study's definition. Set whatever has no method here on `message`.
struct Definition {
  v1::Definition message;

  Definition& Float(const std::string& name, double low, double high, std::optional<double> start = {}) {
    return SetRange(Add(name)->mutable_real(), name, low, high, start);
  }
  Definition& Int(const std::string& name, std::int64_t low, std::int64_t high, std::optional<double> start = {}) {
    return SetRange(Add(name)->mutable_integer(), name, static_cast<double>(low), static_cast<double>(high), start);
  }
  Definition& Choice(const std::string& name, const std::vector<std::string>& options,
                     const std::optional<std::string>& start = {}) {
    v1::Options* choice = Add(name)->mutable_choice();
    for (const auto& option : options) choice->add_options()->set_text(option);
    if (start) (*message.mutable_start()->mutable_choices())[name].set_text(*start);
    return *this;
  }
  Definition& Maximize(const std::string& metric) { return Aim(metric, v1::Objective::MAXIMIZE); }
  Definition& Minimize(const std::string& metric) { return Aim(metric, v1::Objective::MINIMIZE); }
  Definition& Budget(std::int64_t trials) {
    message.set_budget(trials);
    return *this;
  }

 private:
  v1::Parameter* Add(const std::string& name) {
    v1::Parameter* parameter = message.add_parameters();
    parameter->set_name(name);
    return parameter;
  }
  Definition& SetRange(v1::Range* range, const std::string& name, double low, double high,
                       std::optional<double> start) {
    range->set_low(low);
    range->set_high(high);
    if (start) (*message.mutable_start()->mutable_numbers())[name] = *start;
    return *this;
  }
  Definition& Aim(const std::string& metric, v1::Objective::Goal goal) {
    v1::Objective* objective = message.add_objectives();
    objective->set_metric(metric);
    objective->set_goal(goal);
    return *this;
  }
};

// Values of parameters. A wrong name throws, where the generated map would abort the program or invent a zero.
struct Settings {
  v1::Settings message;

  double Float(const std::string& name) const { return Find(message.numbers(), name, "number"); }
  std::int64_t Int(const std::string& name) const { return std::llround(Float(name)); }
  std::string Choice(const std::string& name) const {
    const v1::Option option = Find(message.choices(), name, "choice");
    if (option.kind_case() == v1::Option::kText) return option.text();
    throw Error(grpc::INVALID_ARGUMENT, "the option of \"" + name + "\" is not text: read it from message.choices()");
  }

 private:
  template <class Map>
  static typename Map::mapped_type Find(const Map& values, const std::string& name, const std::string& kind) {
    const auto found = values.find(name);
    if (found != values.end()) return found->second;
    throw Error(grpc::INVALID_ARGUMENT, "the study has no " + kind + " parameter named \"" + name + "\"");
  }
};

// Settings to try. Finish it with Report, Infeasible or Abandon; if one of them throws, it can be called again.
class Trial {
 public:
  Trial(Connection connection, std::string study_id, std::string objective, const v1::Trial& trial)
      : id(trial.id()),
        params{trial.suggested()},
        connection_(std::move(connection)),
        study_id_(std::move(study_id)),
        objective_(std::move(objective)),
        key_(trial.key()) {}

  std::int64_t id;
  Settings params;

  void Report(double value) const { Report(std::map<std::string, double>{{objective_, value}}); }
  void Report(const std::map<std::string, double>& metrics) const {
    v1::Result result;
    result.add_runs()->mutable_metrics()->insert(metrics.begin(), metrics.end());
    ReportResult(result);
  }
  // The settings are at fault: the search learns to avoid them.
  void Infeasible(const std::string& reason) const {
    v1::Result result;
    result.add_runs()->set_infeasible(reason);
    ReportResult(result);
  }
  // For repeated runs, stated errors, notes, or the settings that really ran.
  void ReportResult(const v1::Result& result) const {
    auto request = Request<v1::ReportResultRequest>();
    request.set_trial_key(key_);
    *request.mutable_result() = result;
    connection_.Call(&Connection::Stub::ReportResult, request);
  }
  // The settings are not at fault: nothing is learned, and no budget is spent.
  void Abandon(const std::string& reason) const {
    auto request = Request<v1::AbandonTrialRequest>();
    request.set_trial_key(key_);
    request.set_reason(reason);
    connection_.Call(&Connection::Stub::AbandonTrial, request);
  }
  // Call this during a trial that may outlast its lease, which is an hour unless you asked for another.
  void RenewLease() const { connection_.Call(&Connection::Stub::RenewLease, Request<v1::RenewLeaseRequest>()); }

 private:
  template <class Message>
  Message Request() const {
    Message request;
    request.set_study_id(study_id_);
    request.set_trial_id(id);
    return request;
  }

  Connection connection_;
  std::string study_id_, objective_, key_;
};

class Study {
 public:
  // Creates the study, or returns it if it has ever had this definition. Safe to run at every boot.
  static Study Create(const Connection& connection, const std::string& name, const Definition& definition) {
    v1::CreateStudyRequest request;
    request.set_name(name);
    *request.mutable_definition() = definition.message;
    return Study(connection, connection.Call(&Connection::Stub::CreateStudy, request));
  }
  static Study Open(const Connection& connection, const std::string& name) {
    v1::GetStudyRequest request;
    request.set_name(name);
    return Study(connection, connection.Call(&Connection::Stub::GetStudy, request));
  }

  const std::string& id() const { return id_; }

  // The next trial, or nothing once the budget or the space is used up. Waits while the study is paused, or while
  // other workers hold what is left of it. Give `options` to set the lease, the context or `unfinished`.
  std::optional<Trial> Suggest(const std::string& worker = "", v1::SuggestTrialsRequest options = {}) const {
    using Response = v1::SuggestTrialsResponse;
    options.set_study_id(id_);
    options.set_worker(worker);
    options.set_count(1);
    while (true) {
      options.set_request_id(NewRequestId());
      const Response response = connection_.Call(&Connection::Stub::SuggestTrials, options);
      if (!response.trials().empty()) return Trial(connection_, id_, objective_, response.trials(0));
      if (response.shortfall() != Response::PAUSED && response.shortfall() != Response::ALL_RUNNING) return {};
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }

  // The recommended settings, with what to expect of them.
  v1::Best Best(const v1::Settings& context = {}) const {
    v1::GetBestRequest request;
    request.set_study_id(id_);
    *request.mutable_context() = context;
    return connection_.Call(&Connection::Stub::GetBest, request);
  }

 private:
  Study(Connection connection, const v1::Study& study)
      : connection_(std::move(connection)), id_(study.id()), objective_(study.definition().objectives(0).metric()) {}

  Connection connection_;
  std::string id_, objective_;
};

}  // namespace surefoot
