export type Json = string | number | boolean | null | { [key: string]: Json | undefined } | Json[];

export type Database = {
  "public": {
    Tables: {
      "mcp_connections": {
        Row: {
          "created_at": string;
          "id": string;
          "leased_until": string | null;
          "scope": string | null;
          "sealed": string | null;
          "server": string;
          "user_id": string;
          "version": number;
          "wanted_scope": string | null;
          "retry_connection_json": Json | null;
        };
        ComputedFields: "retry_connection_json";
        Insert: {
          "created_at"?: string;
          "id"?: string;
          "leased_until"?: string | null;
          "scope"?: string | null;
          "sealed"?: string | null;
          "server": string;
          "user_id": string;
          "version"?: number;
          "wanted_scope"?: string | null;
        };
        Update: {
          "created_at"?: string;
          "id"?: string;
          "leased_until"?: string | null;
          "scope"?: string | null;
          "sealed"?: string | null;
          "server"?: string;
          "user_id"?: string;
          "version"?: number;
          "wanted_scope"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "mcp_connections_server_fkey";
            columns: ["server"];
            isOneToOne: false;
            referencedRelation: "mcp_servers";
            referencedColumns: ["name"];
          },
        ];
      };
      "mcp_oauth_clients": {
        Row: {
          "created_at": string;
          "issuer": string;
          "redirect_uri": string;
          "sealed": string | null;
          "server": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "issuer": string;
          "redirect_uri": string;
          "sealed"?: string | null;
          "server": string;
        };
        Update: {
          "created_at"?: string;
          "issuer"?: string;
          "redirect_uri"?: string;
          "sealed"?: string | null;
          "server"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "mcp_oauth_clients_server_fkey";
            columns: ["server"];
            isOneToOne: false;
            referencedRelation: "mcp_servers";
            referencedColumns: ["name"];
          },
        ];
      };
      "mcp_oauth_links": {
        Row: {
          "created_at": string;
          "sealed": string | null;
          "server": string;
          "state_hash": string;
          "user_id": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "sealed"?: string | null;
          "server": string;
          "state_hash": string;
          "user_id": string;
        };
        Update: {
          "created_at"?: string;
          "sealed"?: string | null;
          "server"?: string;
          "state_hash"?: string;
          "user_id"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "mcp_oauth_links_server_fkey";
            columns: ["server"];
            isOneToOne: false;
            referencedRelation: "mcp_servers";
            referencedColumns: ["name"];
          },
        ];
      };
      "mcp_personal_tokens": {
        Row: {
          "created_at": string;
          "hash": string;
          "id": string;
          "last_used_at": string | null;
          "name": string;
          "user_id": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "hash": string;
          "id"?: string;
          "last_used_at"?: string | null;
          "name": string;
          "user_id": string;
        };
        Update: {
          "created_at"?: string;
          "hash"?: string;
          "id"?: string;
          "last_used_at"?: string | null;
          "name"?: string;
          "user_id"?: string;
        };
        Relationships: [];
      };
      "mcp_removed_servers": {
        Row: {
          "access": string;
          "enabled": boolean;
          "name": string;
        };
        ComputedFields: never;
        Insert: {
          "access": string;
          "enabled": boolean;
          "name": string;
        };
        Update: {
          "access"?: string;
          "enabled"?: boolean;
          "name"?: string;
        };
        Relationships: [];
      };
      "mcp_server_tests": {
        Row: {
          "fix": string | null;
          "message": string;
          "server": string;
          "status": string;
          "tested_at": string;
        };
        ComputedFields: never;
        Insert: {
          "fix"?: string | null;
          "message": string;
          "server": string;
          "status": string;
          "tested_at"?: string;
        };
        Update: {
          "fix"?: string | null;
          "message"?: string;
          "server"?: string;
          "status"?: string;
          "tested_at"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "mcp_server_tests_server_fkey";
            columns: ["server"];
            isOneToOne: true;
            referencedRelation: "mcp_servers";
            referencedColumns: ["name"];
          },
        ];
      };
      "mcp_servers": {
        Row: {
          "access": string;
          "auth": string;
          "created_at": string;
          "enabled": boolean;
          "headers": NonNullable<Json>;
          "name": string;
          "oauth_client_id": string | null;
          "oauth_client_secret": string | null;
          "oauth_scope": string | null;
          "url": string;
        };
        ComputedFields: never;
        Insert: {
          "access"?: string;
          "auth"?: string;
          "created_at"?: string;
          "enabled"?: boolean;
          "headers"?: NonNullable<Json>;
          "name": string;
          "oauth_client_id"?: string | null;
          "oauth_client_secret"?: string | null;
          "oauth_scope"?: string | null;
          "url": string;
        };
        Update: {
          "access"?: string;
          "auth"?: string;
          "created_at"?: string;
          "enabled"?: boolean;
          "headers"?: NonNullable<Json>;
          "name"?: string;
          "oauth_client_id"?: string | null;
          "oauth_client_secret"?: string | null;
          "oauth_scope"?: string | null;
          "url"?: string;
        };
        Relationships: [];
      };
      "retry_breakers": {
        Row: {
          "callers": NonNullable<Json>;
          "created_at": string;
          "failures": number;
          "open_until": string | null;
          "repeats": number;
          "server": string;
        };
        ComputedFields: never;
        Insert: {
          "callers"?: NonNullable<Json>;
          "created_at"?: string;
          "failures": number;
          "open_until"?: string | null;
          "repeats"?: number;
          "server": string;
        };
        Update: {
          "callers"?: NonNullable<Json>;
          "created_at"?: string;
          "failures"?: number;
          "open_until"?: string | null;
          "repeats"?: number;
          "server"?: string;
        };
        Relationships: [];
      };
      "retry_budget_spends": {
        Row: {
          "caller": string | null;
          "created_at": string;
          "id": number;
          "server": string;
        };
        ComputedFields: never;
        Insert: {
          "caller"?: string | null;
          "created_at"?: string;
          "id"?: never;
          "server": string;
        };
        Update: {
          "caller"?: string | null;
          "created_at"?: string;
          "id"?: never;
          "server"?: string;
        };
        Relationships: [];
      };
      "retry_chat_turns": {
        Row: {
          "conversation_id": string | null;
          "created_at": string;
          "duration_ms": number;
          "finish_reason": string;
          "id": string;
          "input_tokens": number;
          "model": string;
          "model_calls": number;
          "output_tokens": number;
          "tool_calls": number;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "conversation_id"?: string | null;
          "created_at"?: string;
          "duration_ms": number;
          "finish_reason": string;
          "id"?: string;
          "input_tokens": number;
          "model": string;
          "model_calls": number;
          "output_tokens": number;
          "tool_calls": number;
          "user_id"?: string | null;
        };
        Update: {
          "conversation_id"?: string | null;
          "created_at"?: string;
          "duration_ms"?: number;
          "finish_reason"?: string;
          "id"?: string;
          "input_tokens"?: number;
          "model"?: string;
          "model_calls"?: number;
          "output_tokens"?: number;
          "tool_calls"?: number;
          "user_id"?: string | null;
        };
        Relationships: [];
      };
      "retry_escalations": {
        Row: {
          "action": string | null;
          "created_at": string;
          "failure_fingerprint": string | null;
          "id": string;
          "message": string;
          "note": string | null;
          "options": NonNullable<Json>;
          "proposal": Json | null;
          "reason": string;
          "resolved_at": string | null;
          "resolved_by": string | null;
          "run_id": string;
          "status": string;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "action"?: string | null;
          "created_at"?: string;
          "failure_fingerprint"?: string | null;
          "id"?: string;
          "message": string;
          "note"?: string | null;
          "options"?: NonNullable<Json>;
          "proposal"?: Json | null;
          "reason": string;
          "resolved_at"?: string | null;
          "resolved_by"?: string | null;
          "run_id": string;
          "status"?: string;
          "user_id"?: string | null;
        };
        Update: {
          "action"?: string | null;
          "created_at"?: string;
          "failure_fingerprint"?: string | null;
          "id"?: string;
          "message"?: string;
          "note"?: string | null;
          "options"?: NonNullable<Json>;
          "proposal"?: Json | null;
          "reason"?: string;
          "resolved_at"?: string | null;
          "resolved_by"?: string | null;
          "run_id"?: string;
          "status"?: string;
          "user_id"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_escalations_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_escalations_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_fingerprints": {
        Row: {
          "code": string;
          "created_at": string;
          "created_by": string | null;
          "failure_fingerprint": string;
          "last_seen": string;
          "message": string;
          "occurrences": number;
          "recovered": number;
          "server": string | null;
          "takes_verdict": boolean;
          "tool": string | null;
          "verdict": string | null;
        };
        ComputedFields: never;
        Insert: {
          "code": string;
          "created_at"?: string;
          "created_by"?: string | null;
          "failure_fingerprint": string;
          "last_seen"?: string;
          "message": string;
          "occurrences"?: number;
          "recovered"?: number;
          "server"?: string | null;
          "takes_verdict"?: boolean;
          "tool"?: string | null;
          "verdict"?: string | null;
        };
        Update: {
          "code"?: string;
          "created_at"?: string;
          "created_by"?: string | null;
          "failure_fingerprint"?: string;
          "last_seen"?: string;
          "message"?: string;
          "occurrences"?: number;
          "recovered"?: number;
          "server"?: string | null;
          "takes_verdict"?: boolean;
          "tool"?: string | null;
          "verdict"?: string | null;
        };
        Relationships: [];
      };
      "retry_guarded_writes": {
        Row: {
          "abandoned_at": string | null;
          "created_at": string;
          "run_id": string;
          "state_fingerprint": string;
        };
        ComputedFields: never;
        Insert: {
          "abandoned_at"?: string | null;
          "created_at"?: string;
          "run_id": string;
          "state_fingerprint": string;
        };
        Update: {
          "abandoned_at"?: string | null;
          "created_at"?: string;
          "run_id"?: string;
          "state_fingerprint"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "retry_guarded_writes_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_guarded_writes_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_heartbeat": {
        Row: {
          "only_row": boolean;
          "polled_at": string | null;
          "swept_at": string | null;
        };
        ComputedFields: never;
        Insert: {
          "only_row"?: boolean;
          "polled_at"?: string | null;
          "swept_at"?: string | null;
        };
        Update: {
          "only_row"?: boolean;
          "polled_at"?: string | null;
          "swept_at"?: string | null;
        };
        Relationships: [];
      };
      "retry_idempotency_keys": {
        Row: {
          "answer": string | null;
          "caller": string;
          "created_at": string;
          "freed": boolean;
          "key": string;
          "request_fingerprint": string;
          "run_id": string;
        };
        ComputedFields: never;
        Insert: {
          "answer"?: string | null;
          "caller": string;
          "created_at"?: string;
          "freed"?: boolean;
          "key": string;
          "request_fingerprint": string;
          "run_id": string;
        };
        Update: {
          "answer"?: string | null;
          "caller"?: string;
          "created_at"?: string;
          "freed"?: boolean;
          "key"?: string;
          "request_fingerprint"?: string;
          "run_id"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "retry_idempotency_keys_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_idempotency_keys_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_incident_runs": {
        Row: {
          "incident_id": string;
          "run_id": string;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "incident_id": string;
          "run_id": string;
          "user_id"?: string | null;
        };
        Update: {
          "incident_id"?: string;
          "run_id"?: string;
          "user_id"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_incident_runs_incident_id_fkey";
            columns: ["incident_id"];
            isOneToOne: false;
            referencedRelation: "retry_incidents";
            referencedColumns: ["id"];
          },
          {
            foreignKeyName: "retry_incident_runs_incident_id_fkey";
            columns: ["incident_id"];
            isOneToOne: false;
            referencedRelation: "retry_outages";
            referencedColumns: ["id"];
          },
          {
            foreignKeyName: "retry_incident_runs_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_incident_runs_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_incidents": {
        Row: {
          "ended_at": string | null;
          "id": string;
          "opened_at": string | null;
          "server": string;
          "started_at": string;
        };
        ComputedFields: never;
        Insert: {
          "ended_at"?: string | null;
          "id"?: string;
          "opened_at"?: string | null;
          "server": string;
          "started_at"?: string;
        };
        Update: {
          "ended_at"?: string | null;
          "id"?: string;
          "opened_at"?: string | null;
          "server"?: string;
          "started_at"?: string;
        };
        Relationships: [];
      };
      "retry_logs": {
        Row: {
          "attempt": number;
          "code": string | null;
          "created_at": string;
          "decided_by": string | null;
          "duration_ms": number | null;
          "error": string | null;
          "executed": string | null;
          "failure_fingerprint": string | null;
          "fixes": NonNullable<Json>;
          "http_status": number | null;
          "id": number;
          "input": Json | null;
          "mcp_error_code": number | null;
          "run_id": string;
          "state_fingerprint": string | null;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "attempt": number;
          "code"?: string | null;
          "created_at"?: string;
          "decided_by"?: string | null;
          "duration_ms"?: number | null;
          "error"?: string | null;
          "executed"?: string | null;
          "failure_fingerprint"?: string | null;
          "fixes"?: NonNullable<Json>;
          "http_status"?: number | null;
          "id"?: never;
          "input"?: Json | null;
          "mcp_error_code"?: number | null;
          "run_id": string;
          "state_fingerprint"?: string | null;
          "user_id"?: string | null;
        };
        Update: {
          "attempt"?: number;
          "code"?: string | null;
          "created_at"?: string;
          "decided_by"?: string | null;
          "duration_ms"?: number | null;
          "error"?: string | null;
          "executed"?: string | null;
          "failure_fingerprint"?: string | null;
          "fixes"?: NonNullable<Json>;
          "http_status"?: number | null;
          "id"?: never;
          "input"?: Json | null;
          "mcp_error_code"?: number | null;
          "run_id"?: string;
          "state_fingerprint"?: string | null;
          "user_id"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_logs_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_logs_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_model_verdicts": {
        Row: {
          "caller": string;
          "code": string;
          "confidence": number;
          "created_at": string;
          "failure_fingerprint": string;
        };
        ComputedFields: never;
        Insert: {
          "caller": string;
          "code": string;
          "confidence": number;
          "created_at"?: string;
          "failure_fingerprint": string;
        };
        Update: {
          "caller"?: string;
          "code"?: string;
          "confidence"?: number;
          "created_at"?: string;
          "failure_fingerprint"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "retry_model_verdicts_failure_fingerprint_fkey";
            columns: ["failure_fingerprint"];
            isOneToOne: false;
            referencedRelation: "retry_fingerprints";
            referencedColumns: ["failure_fingerprint"];
          },
        ];
      };
      "retry_operators": {
        Row: {
          "created_at": string;
          "user_id": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "user_id": string;
        };
        Update: {
          "created_at"?: string;
          "user_id"?: string;
        };
        Relationships: [];
      };
      "retry_policies": {
        Row: {
          "created_at": string;
          "error_envelopes": boolean | null;
          "id": string;
          "max_retries": number | null;
          "mode": string | null;
          "model_share": number | null;
          "read_only": boolean | null;
          "repeatable": boolean | null;
          "server": string | null;
          "timeout_ms": number | null;
          "tool_pattern": string;
          "unknown_keys": string | null;
          "validate": boolean | null;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "error_envelopes"?: boolean | null;
          "id"?: string;
          "max_retries"?: number | null;
          "mode"?: string | null;
          "model_share"?: number | null;
          "read_only"?: boolean | null;
          "repeatable"?: boolean | null;
          "server"?: string | null;
          "timeout_ms"?: number | null;
          "tool_pattern"?: string;
          "unknown_keys"?: string | null;
          "validate"?: boolean | null;
        };
        Update: {
          "created_at"?: string;
          "error_envelopes"?: boolean | null;
          "id"?: string;
          "max_retries"?: number | null;
          "mode"?: string | null;
          "model_share"?: number | null;
          "read_only"?: boolean | null;
          "repeatable"?: boolean | null;
          "server"?: string | null;
          "timeout_ms"?: number | null;
          "tool_pattern"?: string;
          "unknown_keys"?: string | null;
          "validate"?: boolean | null;
        };
        Relationships: [];
      };
      "retry_request_counts": {
        Row: {
          "created_at": string;
          "requests": number;
          "slot": number;
          "user_id": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "requests": number;
          "slot": number;
          "user_id": string;
        };
        Update: {
          "created_at"?: string;
          "requests"?: number;
          "slot"?: number;
          "user_id"?: string;
        };
        Relationships: [];
      };
      "retry_rules": {
        Row: {
          "created_at": string;
          "enabled": boolean;
          "from_path": string;
          "from_value": string | null;
          "hits": number;
          "id": string;
          "retired_at": string | null;
          "schema_fingerprint": string | null;
          "server": string | null;
          "source": string;
          "to_path": string | null;
          "to_value": string | null;
          "tool_pattern": string;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "enabled"?: boolean;
          "from_path": string;
          "from_value"?: string | null;
          "hits"?: number;
          "id"?: string;
          "retired_at"?: string | null;
          "schema_fingerprint"?: string | null;
          "server"?: string | null;
          "source"?: string;
          "to_path"?: string | null;
          "to_value"?: string | null;
          "tool_pattern": string;
          "user_id"?: string | null;
        };
        Update: {
          "created_at"?: string;
          "enabled"?: boolean;
          "from_path"?: string;
          "from_value"?: string | null;
          "hits"?: number;
          "id"?: string;
          "retired_at"?: string | null;
          "schema_fingerprint"?: string | null;
          "server"?: string | null;
          "source"?: string;
          "to_path"?: string | null;
          "to_value"?: string | null;
          "tool_pattern"?: string;
          "user_id"?: string | null;
        };
        Relationships: [];
      };
      "retry_run_answers": {
        Row: {
          "answer": string;
          "created_at": string;
          "run_id": string;
        };
        ComputedFields: never;
        Insert: {
          "answer": string;
          "created_at"?: string;
          "run_id": string;
        };
        Update: {
          "answer"?: string;
          "created_at"?: string;
          "run_id"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "retry_run_answers_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_run_answers_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_run_failures": {
        Row: {
          "code": string;
          "created_at": string;
          "failure_fingerprint": string;
          "message": string;
          "recovered": boolean;
          "run_id": string;
          "server": string | null;
          "tool": string | null;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "code": string;
          "created_at"?: string;
          "failure_fingerprint": string;
          "message": string;
          "recovered": boolean;
          "run_id": string;
          "server"?: string | null;
          "tool"?: string | null;
          "user_id"?: string | null;
        };
        Update: {
          "code"?: string;
          "created_at"?: string;
          "failure_fingerprint"?: string;
          "message"?: string;
          "recovered"?: boolean;
          "run_id"?: string;
          "server"?: string | null;
          "tool"?: string | null;
          "user_id"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_run_failures_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_run_failures_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_run_payloads": {
        Row: {
          "created_at": string;
          "request": string;
          "run_id": string;
          "state": string | null;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "request": string;
          "run_id": string;
          "state"?: string | null;
        };
        Update: {
          "created_at"?: string;
          "request"?: string;
          "run_id"?: string;
          "state"?: string | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_run_payloads_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_run_payloads_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_runs": {
        Row: {
          "arm": string;
          "attempts": number;
          "caveat": string | null;
          "closed_at": string | null;
          "code": string | null;
          "conversation_id": string | null;
          "created_at": string;
          "deadline_at": string;
          "durable": boolean;
          "duration_ms": number | null;
          "error": string | null;
          "executed": string | null;
          "hour": string;
          "id": string;
          "input": Json | null;
          "input_tokens": number;
          "kind": string;
          "model_calls": number;
          "output_tokens": number;
          "parent_run_id": string | null;
          "pending_input": Json | null;
          "repeatable": boolean;
          "server": string | null;
          "status": string;
          "tool": string | null;
          "user_id": string | null;
          "waiting": Json | null;
          "retry_is_under_way": boolean | null;
          "retry_stated_waits_for": Json | null;
        };
        ComputedFields: "retry_is_under_way" | "retry_stated_waits_for";
        Insert: {
          "arm"?: string;
          "attempts"?: number;
          "caveat"?: string | null;
          "closed_at"?: string | null;
          "code"?: string | null;
          "conversation_id"?: string | null;
          "created_at"?: string;
          "deadline_at"?: string;
          "durable"?: boolean;
          "duration_ms"?: number | null;
          "error"?: string | null;
          "executed"?: string | null;
          "hour"?: never;
          "id"?: string;
          "input"?: Json | null;
          "input_tokens"?: number;
          "kind": string;
          "model_calls"?: number;
          "output_tokens"?: number;
          "parent_run_id"?: string | null;
          "pending_input"?: Json | null;
          "repeatable"?: boolean;
          "server"?: string | null;
          "status"?: string;
          "tool"?: string | null;
          "user_id"?: string | null;
          "waiting"?: Json | null;
        };
        Update: {
          "arm"?: string;
          "attempts"?: number;
          "caveat"?: string | null;
          "closed_at"?: string | null;
          "code"?: string | null;
          "conversation_id"?: string | null;
          "created_at"?: string;
          "deadline_at"?: string;
          "durable"?: boolean;
          "duration_ms"?: number | null;
          "error"?: string | null;
          "executed"?: string | null;
          "hour"?: never;
          "id"?: string;
          "input"?: Json | null;
          "input_tokens"?: number;
          "kind"?: string;
          "model_calls"?: number;
          "output_tokens"?: number;
          "parent_run_id"?: string | null;
          "pending_input"?: Json | null;
          "repeatable"?: boolean;
          "server"?: string | null;
          "status"?: string;
          "tool"?: string | null;
          "user_id"?: string | null;
          "waiting"?: Json | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_runs_parent_run_id_fkey";
            columns: ["parent_run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_runs_parent_run_id_fkey";
            columns: ["parent_run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_stated_waits": {
        Row: {
          "caller": string | null;
          "code": string;
          "credential": string;
          "id": number;
          "server": string;
          "tool": string | null;
          "until": string;
        };
        ComputedFields: never;
        Insert: {
          "caller"?: string | null;
          "code": string;
          "credential": string;
          "id"?: never;
          "server": string;
          "tool"?: string | null;
          "until": string;
        };
        Update: {
          "caller"?: string | null;
          "code"?: string;
          "credential"?: string;
          "id"?: never;
          "server"?: string;
          "tool"?: string | null;
          "until"?: string;
        };
        Relationships: [];
      };
      "retry_waits": {
        Row: {
          "as_user": boolean;
          "caller": string;
          "claims": number;
          "created_at": string;
          "credential": string | null;
          "expires_at": string;
          "is_guarded": boolean;
          "is_held": boolean;
          "message_id": number | null;
          "reply": string | null;
          "run_id": string;
          "snapshot": string | null;
          "spend_id": number | null;
        };
        ComputedFields: never;
        Insert: {
          "as_user": boolean;
          "caller": string;
          "claims"?: number;
          "created_at"?: string;
          "credential"?: string | null;
          "expires_at": string;
          "is_guarded": boolean;
          "is_held"?: boolean;
          "message_id"?: number | null;
          "reply"?: string | null;
          "run_id": string;
          "snapshot"?: string | null;
          "spend_id"?: number | null;
        };
        Update: {
          "as_user"?: boolean;
          "caller"?: string;
          "claims"?: number;
          "created_at"?: string;
          "credential"?: string | null;
          "expires_at"?: string;
          "is_guarded"?: boolean;
          "is_held"?: boolean;
          "message_id"?: number | null;
          "reply"?: string | null;
          "run_id"?: string;
          "snapshot"?: string | null;
          "spend_id"?: number | null;
        };
        Relationships: [
          {
            foreignKeyName: "retry_waits_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_waits_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: true;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_webhook_deliveries": {
        Row: {
          "attempts": number;
          "created_at": string;
          "data": NonNullable<Json>;
          "error": string | null;
          "event": string;
          "fingerprint": string | null;
          "first_attempt_at": string | null;
          "http_status": number | null;
          "id": string;
          "last_attempt_at": string | null;
          "message_id": number | null;
          "next_attempt_at": string | null;
          "status": string;
          "webhook_id": string;
        };
        ComputedFields: never;
        Insert: {
          "attempts"?: number;
          "created_at"?: string;
          "data"?: NonNullable<Json>;
          "error"?: string | null;
          "event": string;
          "fingerprint"?: string | null;
          "first_attempt_at"?: string | null;
          "http_status"?: number | null;
          "id"?: string;
          "last_attempt_at"?: string | null;
          "message_id"?: number | null;
          "next_attempt_at"?: string | null;
          "status"?: string;
          "webhook_id": string;
        };
        Update: {
          "attempts"?: number;
          "created_at"?: string;
          "data"?: NonNullable<Json>;
          "error"?: string | null;
          "event"?: string;
          "fingerprint"?: string | null;
          "first_attempt_at"?: string | null;
          "http_status"?: number | null;
          "id"?: string;
          "last_attempt_at"?: string | null;
          "message_id"?: number | null;
          "next_attempt_at"?: string | null;
          "status"?: string;
          "webhook_id"?: string;
        };
        Relationships: [
          {
            foreignKeyName: "retry_webhook_deliveries_webhook_id_fkey";
            columns: ["webhook_id"];
            isOneToOne: false;
            referencedRelation: "retry_webhooks";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_webhooks": {
        Row: {
          "created_at": string;
          "enabled": boolean;
          "events": (string)[];
          "id": string;
          "secret": string;
          "url": string;
        };
        ComputedFields: never;
        Insert: {
          "created_at"?: string;
          "enabled"?: boolean;
          "events"?: (string)[];
          "id"?: string;
          "secret": string;
          "url": string;
        };
        Update: {
          "created_at"?: string;
          "enabled"?: boolean;
          "events"?: (string)[];
          "id"?: string;
          "secret"?: string;
          "url"?: string;
        };
        Relationships: [];
      };
    };
    Views: {
      "retry_arm_stats": {
        Row: {
          "arm": string | null;
          "input_tokens": number | null;
          "model_calls": number | null;
          "output_tokens": number | null;
          "p50_ms": number | null;
          "p95_ms": number | null;
          "recovered": number | null;
          "recovery_rate": number | null;
          "runs": number | null;
          "troubled": number | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_distinct_rules": {
        Row: {
          "from_path": string;
          "from_value": string | null;
          "hits": number | null;
          "id": string | null;
          "server": string | null;
          "source": string;
          "state": string | null;
          "teachers": Json | null;
          "to_path": string | null;
          "to_value": string | null;
          "tool_pattern": string;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_escalation_groups": {
        Row: {
          "failure_fingerprint": string | null;
          "kind": string;
          "may_have_run": boolean | null;
          "message": string | null;
          "newest_at": string | null;
          "oldest_at": string | null;
          "reason": string;
          "server": string | null;
          "tool": string | null;
          "users_hit": number | null;
          "waiting": number | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_failed_writes": {
        Row: {
          "code": string | null;
          "conversation_id": string | null;
          "created_at": string;
          "error": string | null;
          "executed": string | null;
          "last_input": Json | null;
          "run_id": string;
          "server": string | null;
          "tool": string | null;
          "user_id": string | null;
        };
        ComputedFields: never;
        Insert: {
          "code"?: string | null;
          "conversation_id"?: string | null;
          "created_at"?: string | null;
          "error"?: string | null;
          "executed"?: string | null;
          "last_input"?: never;
          "run_id"?: string | null;
          "server"?: string | null;
          "tool"?: string | null;
          "user_id"?: string | null;
        };
        Update: {
          "code"?: string | null;
          "conversation_id"?: string | null;
          "created_at"?: string | null;
          "error"?: string | null;
          "executed"?: string | null;
          "last_input"?: never;
          "run_id"?: string | null;
          "server"?: string | null;
          "tool"?: string | null;
          "user_id"?: string | null;
        };
        Relationships: [];
      };
      "retry_fix_stats": {
        Row: {
          "fixed_by": string | null;
          "fixes": number | null;
          "input_tokens": number | null;
          "lossy": number | null;
          "model_calls": number | null;
          "output_tokens": number | null;
          "recovered": number | null;
          "rule": string | null;
          "runs": number | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_open_escalations": {
        Row: {
          "attempts": number;
          "code": string | null;
          "conversation_id": string | null;
          "created_at": string;
          "executed": string | null;
          "failure_fingerprint": string | null;
          "id": string;
          "input": Json | null;
          "kind": string;
          "last_input": Json | null;
          "may_have_run": boolean | null;
          "message": string;
          "options": NonNullable<Json>;
          "proposal": Json | null;
          "reason": string;
          "run_id": string;
          "server": string | null;
          "tool": string | null;
          "user_id": string | null;
        };
        ComputedFields: never;
        Relationships: [
          {
            foreignKeyName: "retry_escalations_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_failed_writes";
            referencedColumns: ["run_id"];
          },
          {
            foreignKeyName: "retry_escalations_run_id_fkey";
            columns: ["run_id"];
            isOneToOne: false;
            referencedRelation: "retry_runs";
            referencedColumns: ["id"];
          },
        ];
      };
      "retry_outages": {
        Row: {
          "calls": number | null;
          "ended_at": string | null;
          "id": string;
          "recovered": number | null;
          "refused": number | null;
          "server": string;
          "started_at": string;
          "users_hit": number | null;
          "waiting": number | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_tool_stats": {
        Row: {
          "calls": number | null;
          "escalated": number | null;
          "failed": number | null;
          "failed_writes": number | null;
          "hour": string;
          "kind": string;
          "p50_ms": number | null;
          "p95_ms": number | null;
          "recovered": number | null;
          "server": string | null;
          "succeeded": number | null;
          "tool": string | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
      "retry_top_failures": {
        Row: {
          "code": string | null;
          "example": string | null;
          "failure_fingerprint": string | null;
          "kind": string | null;
          "last_seen": string | null;
          "message": string | null;
          "recent_count": number | null;
          "recovered": number | null;
          "recovery_rate": number | null;
          "server": string | null;
          "tool": string | null;
          "users_hit": number | null;
        };
        ComputedFields: never;
        Relationships: [];
      };
    };
    Functions: {
      "retry_abandon_write": { Args: { "writing_run": string }; Returns: undefined };
      "retry_abort_escalations": {
        Args: { "caller"?: string; "closing": string; "per_minute"?: number };
        Returns: Json;
      };
      "retry_add_delivery": { Args: { "alert": Json; "webhook": string }; Returns: undefined };
      "retry_add_link": {
        Args: { "caller": string; "sealed": string; "server_name": string; "state_hash": string };
        Returns: Json;
      };
      "retry_add_logs": {
        Args: {
          "logs": Json;
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: undefined;
      };
      "retry_add_wait": {
        Args: {
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
          "snapshot": string;
          "terms": Json;
        };
        Returns: undefined;
      };
      "retry_admit": { Args: { "caller": string; "per_minute": number }; Returns: Json };
      "retry_apply_lessons": {
        Args: {
          "lessons": Json;
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: undefined;
      };
      "retry_arm_stats_since": {
        Args: { "since": string };
        Returns: {
          "arm": string;
          "input_tokens": number;
          "model_calls": number;
          "output_tokens": number;
          "p50_ms": number;
          "p95_ms": number;
          "recovered": number;
          "recovery_rate": number;
          "runs": number;
          "troubled": number;
        }[];
      };
      "retry_begin_delivery": { Args: { "wanted": string }; Returns: Json };
      "retry_begin_server_test": {
        Args: { "caller"?: string; "per_minute"?: number; "server_name": string };
        Returns: Json;
      };
      "retry_begin_test_delivery": {
        Args: { "caller"?: string; "per_minute"?: number; "webhook"?: string };
        Returns: Json;
      };
      "retry_caller_id": { Args: { "user_id": string }; Returns: string };
      "retry_can_wake": { Args: Record<PropertyKey, never>; Returns: boolean };
      "retry_change_rule": {
        Args: { "change": string; "rule_id": string; "shown_state": string };
        Returns: boolean;
      };
      "retry_chat_usage_since": {
        Args: { "since": string };
        Returns: {
          "failed": number;
          "input_tokens": number;
          "model": string;
          "output_tokens": number;
          "p50_ms": number;
          "turns": number;
          "users": number;
        }[];
      };
      "retry_chat_writes": {
        Args: {
          "caller_id"?: string;
          "conversation"?: string;
          "key_prefix": string;
          "known_runs": string;
          "server_name": string;
          "tool_name": string;
        };
        Returns: Json;
      };
      "retry_checkpoint_run": { Args: { "progress": string; "state"?: string }; Returns: Json };
      "retry_claim_deliveries": { Args: Record<PropertyKey, never>; Returns: Json };
      "retry_claim_due": {
        Args: {
          "after_lane": string;
          "breaker_open_ms": number;
          "most": number;
          "time_left_ms": number;
        };
        Returns: Json;
      };
      "retry_claim_escalation": { Args: { "resolution": string }; Returns: string };
      "retry_claim_key": {
        Args: { "claimant": string; "claimed": string; "fingerprint": string; "run": string };
        Returns: Json;
      };
      "retry_claim_run": {
        Args: {
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
          "time_left_ms": number;
        };
        Returns: Json;
      };
      "retry_close_run": { Args: { "answer"?: string; "closing": string }; Returns: undefined };
      "retry_close_runs": { Args: { "closings": string }; Returns: undefined };
      "retry_connection_json": {
        Args: {
          "connection": Omit<
            Database["public"]["Tables"]["mcp_connections"]["Row"],
            Database["public"]["Tables"]["mcp_connections"]["ComputedFields"]
          >;
        };
        Returns: Json;
      };
      "retry_connections_under": { Args: { "key_ids": string; "most": number }; Returns: Json };
      "retry_count_failures": {
        Args: {
          "failures": Json;
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: undefined;
      };
      "retry_create_token": {
        Args: {
          "caller": string;
          "most": number;
          "per_minute"?: number;
          "token_hash": string;
          "token_name": string;
        };
        Returns: Json;
      };
      "retry_dequeue": { Args: { "message_id": number; "queue": string }; Returns: undefined };
      "retry_end_delivery": {
        Args: { "attempt": number; "error"?: string; "http_status"?: number; "wanted": string };
        Returns: undefined;
      };
      "retry_end_refresh": {
        Args: {
          "known_id": string;
          "known_version": number;
          "outcome": string;
          "renewed"?: string;
          "renewed_scope"?: string;
        };
        Returns: undefined;
      };
      "retry_end_run": { Args: { "answer"?: string; "closing": string }; Returns: undefined };
      "retry_end_server_test": {
        Args: { "digest": string; "server_name": string; "verdict": string };
        Returns: undefined;
      };
      "retry_enqueue": {
        Args: { "due": string; "message": Json; "queue": string };
        Returns: number;
      };
      "retry_erase_alerts": { Args: { "erased": string }; Returns: undefined };
      "retry_erase_calls": { Args: { "erased": string; "most_runs"?: number }; Returns: boolean };
      "retry_erase_runs": { Args: { "erased": string; "most": number }; Returns: number };
      "retry_erase_user": { Args: { "erased": string; "most_runs"?: number }; Returns: boolean };
      "retry_escalate_lost_run": {
        Args: {
          "cause": string;
          "may_have_run": boolean;
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: undefined;
      };
      "retry_failing_servers_since": {
        Args: { "since": string };
        Returns: {
          "failures": number;
          "last_failure_at": string;
          "last_success_at": string;
          "server": string;
        }[];
      };
      "retry_find_runs": {
        Args: {
          "before_at"?: string;
          "before_id"?: string;
          "conversation"?: string;
          "fingerprint"?: string;
          "incident"?: string;
          "most"?: number;
          "of_kind"?: string;
          "of_server"?: string;
          "of_status"?: string;
          "of_tool"?: string;
          "of_user"?: string;
          "part_of_name"?: string;
          "part_of_tool"?: string;
          "since"?: string;
        };
        Returns: {
          "run_id": string;
        }[];
      };
      "retry_fix_stats_since": {
        Args: { "since": string };
        Returns: {
          "fixed_by": string;
          "fixes": number;
          "input_tokens": number;
          "lossy": number;
          "model_calls": number;
          "output_tokens": number;
          "recovered": number;
          "rule": string;
          "runs": number;
        }[];
      };
      "retry_forget_connections": {
        Args: { "caller": string; "per_minute"?: number; "server_name"?: string };
        Returns: Json;
      };
      "retry_guard_write": {
        Args: {
          "fingerprint": string;
          "hold_ms": number;
          "tool_name": string;
          "writing_run": string;
        };
        Returns: Json;
      };
      "retry_has_operator_access": { Args: { "caller": string }; Returns: boolean };
      "retry_has_queue": { Args: Record<PropertyKey, never>; Returns: boolean };
      "retry_inspect": { Args: Record<PropertyKey, never>; Returns: Json };
      "retry_inspect_job": { Args: { "function_name": string }; Returns: Json };
      "retry_inspect_vault": { Args: Record<PropertyKey, never>; Returns: Json };
      "retry_is_operator": { Args: Record<PropertyKey, never>; Returns: boolean };
      "retry_is_under_way": {
        Args: {
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: boolean;
      };
      "retry_keep_answer": { Args: { "run": string; "whole": string }; Returns: undefined };
      "retry_lease_connection": {
        Args: {
          "caller": string;
          "known_id": string;
          "known_version": number;
          "lease_ms": number;
          "server_name": string;
        };
        Returns: Json;
      };
      "retry_list_servers": { Args: { "caller"?: string; "per_minute"?: number }; Returns: Json };
      "retry_list_servers_as_user": {
        Args: { "caller"?: string; "per_minute"?: number };
        Returns: Json;
      };
      "retry_list_tokens": { Args: { "caller": string; "per_minute"?: number }; Returns: Json };
      "retry_log_chat_turn": { Args: { "turn": string }; Returns: undefined };
      "retry_note_health": {
        Args: { "caller"?: string; "health": string; "open_ms": number; "server_name": string };
        Returns: undefined;
      };
      "retry_open_run": {
        Args: { "opening": string; "request": string; "state"?: string };
        Returns: Json;
      };
      "retry_open_run_as_user": {
        Args: { "opening": string; "request": string; "state"?: string };
        Returns: Json;
      };
      "retry_outcomes_since": {
        Args: { "since": string; "step_minutes": number };
        Returns: {
          "escalated": number;
          "failed": number;
          "recovered": number;
          "starts_at": string;
          "succeeded": number;
        }[];
      };
      "retry_pass_breaker": {
        Args: { "caller"?: string; "open_ms": number; "server_name": string };
        Returns: Json;
      };
      "retry_pauses": {
        Args: {
          "breaker": Omit<
            Database["public"]["Tables"]["retry_breakers"]["Row"],
            Database["public"]["Tables"]["retry_breakers"]["ComputedFields"]
          >;
          "caller": string;
        };
        Returns: boolean;
      };
      "retry_poll_queue": { Args: Record<PropertyKey, never>; Returns: number };
      "retry_prepare_link": {
        Args: { "address": string; "caller": string; "lifetime_ms": number; "server_name": string };
        Returns: Json;
      };
      "retry_raise_alert": { Args: { "data": Json; "event": string }; Returns: undefined };
      "retry_reach_digest": { Args: { "registered": Json }; Returns: string };
      "retry_read_escalation": {
        Args: {
          "caller"?: string;
          "escalation_id"?: string;
          "per_minute"?: number;
          "with_payload"?: boolean;
        };
        Returns: Json;
      };
      "retry_read_run": {
        Args: { "as_user"?: boolean; "caller"?: string; "per_minute"?: number; "wanted"?: string };
        Returns: Json;
      };
      "retry_recall_verdict": { Args: { "failure": string }; Returns: Json };
      "retry_refuse_wait": {
        Args: { "most": number; "needs_waking": boolean; "user_id": string };
        Returns: string;
      };
      "retry_remember_wait": {
        Args: {
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
          "stated": Json;
        };
        Returns: undefined;
      };
      "retry_replaceable_runs": {
        Args: { "good_run": string; "seen_runs": string; "unseen_runs": string };
        Returns: Json;
      };
      "retry_reply_to_run": {
        Args: { "reply": string; "time_left_ms": number; "waiting_id": string; "wanted": string };
        Returns: Json;
      };
      "retry_reseal_connections": { Args: { "changes": string }; Returns: undefined };
      "retry_reset_breaker": { Args: { "server_name": string }; Returns: undefined };
      "retry_revoke_token": {
        Args: { "caller": string; "per_minute"?: number; "token_id"?: string };
        Returns: Json;
      };
      "retry_save_connection": {
        Args: {
          "caller": string;
          "client"?: string;
          "scope"?: string;
          "sealed": string;
          "server_name": string;
        };
        Returns: Json;
      };
      "retry_save_run": {
        Args: { "answer"?: string; "progress": string; "snapshot"?: string; "state"?: string };
        Returns: Json;
      };
      "retry_schedule": { Args: Record<PropertyKey, never>; Returns: undefined };
      "retry_schedule_delivery": {
        Args: {
          "delivery": Omit<
            Database["public"]["Tables"]["retry_webhook_deliveries"]["Row"],
            Database["public"]["Tables"]["retry_webhook_deliveries"]["ComputedFields"]
          >;
          "due": string;
        };
        Returns: undefined;
      };
      "retry_schedule_run": {
        Args: {
          "due": string;
          "is_retry": boolean;
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: undefined;
      };
      "retry_search_runs": {
        Args: { "before_at"?: string; "before_id"?: string; "most"?: number; "typed": string };
        Returns: {
          "run_id": string;
        }[];
      };
      "retry_server_config": { Args: { "caller": string; "server_name": string }; Returns: Json };
      "retry_spend_budget": {
        Args: { "caller"?: string; "server_name": string };
        Returns: boolean;
      };
      "retry_standing_since": {
        Args: { "since": string; "step_minutes": number };
        Returns: {
          "escalated": number;
          "failed": number;
          "recovered": number;
          "starts_at": string;
          "succeeded": number;
          "unresolved": number;
        }[];
      };
      "retry_stated_waits_for": {
        Args: {
          "run": Omit<
            Database["public"]["Tables"]["retry_runs"]["Row"],
            Database["public"]["Tables"]["retry_runs"]["ComputedFields"]
          >;
        };
        Returns: Json;
      };
      "retry_supersede": {
        Args: { "caller_id"?: string; "note_text": string; "runs": string };
        Returns: undefined;
      };
      "retry_sweep": { Args: { "retention_days"?: number }; Returns: Json };
      "retry_sweep_calls": { Args: { "retention_days"?: number }; Returns: Json };
      "retry_sweep_rows": { Args: { "retention_days"?: number }; Returns: Json };
      "retry_sweep_runs": { Args: Record<PropertyKey, never>; Returns: number };
      "retry_take_link": {
        Args: { "caller": string; "hash": string; "lifetime_ms": number; "server_name": string };
        Returns: Json;
      };
      "retry_take_reply": {
        Args: { "claim": number; "giving_up": boolean; "wanted": string };
        Returns: string;
      };
      "retry_token_user": { Args: { "token_hash": string }; Returns: string };
      "retry_tool_standing_since": {
        Args: { "since": string };
        Returns: {
          "calls": number;
          "escalated": number;
          "failed": number;
          "failed_writes": number;
          "kind": string;
          "p50_ms": number;
          "p95_ms": number;
          "recovered": number;
          "server": string;
          "succeeded": number;
          "tool": string;
          "unresolved": number;
        }[];
      };
      "retry_tool_stats_since": {
        Args: { "since": string };
        Returns: {
          "calls": number;
          "escalated": number;
          "failed": number;
          "failed_writes": number;
          "kind": string;
          "p50_ms": number;
          "p95_ms": number;
          "recovered": number;
          "server": string;
          "succeeded": number;
          "tool": string;
        }[];
      };
      "retry_top_failures_since": {
        Args: { "since": string };
        Returns: {
          "code": string;
          "example": string;
          "failure_fingerprint": string;
          "kind": string;
          "last_seen": string;
          "message": string;
          "recent_count": number;
          "recovered": number;
          "recovery_rate": number;
          "server": string;
          "tool": string;
          "users_hit": number;
        }[];
      };
      "retry_unresolved_since": {
        Args: { "since": string };
        Returns: {
          "arm": string;
          "attempts": number;
          "caveat": string | null;
          "closed_at": string | null;
          "code": string | null;
          "conversation_id": string | null;
          "created_at": string;
          "deadline_at": string;
          "durable": boolean;
          "duration_ms": number | null;
          "error": string | null;
          "executed": string | null;
          "hour": string;
          "id": string;
          "input": Json | null;
          "input_tokens": number;
          "kind": string;
          "model_calls": number;
          "output_tokens": number;
          "parent_run_id": string | null;
          "pending_input": Json | null;
          "repeatable": boolean;
          "server": string | null;
          "status": string;
          "tool": string | null;
          "user_id": string | null;
          "waiting": Json | null;
        }[];
        SetofOptions: {
          from: "*";
          to: "retry_runs";
          isOneToOne: false;
          isSetofReturn: true;
        };
      };
      "retry_user_emails": {
        Args: { "ids": (string)[] };
        Returns: {
          "email": string;
          "user_id": string;
        }[];
      };
      "retry_user_is_active": { Args: { "wanted": string }; Returns: boolean };
      "retry_users_hit": {
        Args: {
          "fingerprint"?: string;
          "incident"?: string;
          "of_server"?: string;
          "since"?: string;
        };
        Returns: {
          "last_run_at": string;
          "recovered": number;
          "runs": number;
          "user_id": string;
          "waiting": number;
        }[];
      };
      "retry_wake": { Args: Record<PropertyKey, never>; Returns: number };
      "retry_wake_connected": {
        Args: { "only_run"?: string; "owner": string; "server_name": string };
        Returns: undefined;
      };
      "retry_want_scope": { Args: { "known_id": string; "wanted": string }; Returns: undefined };
    };
    Enums: {
      [_ in never]: never;
    };
    CompositeTypes: {
      [_ in never]: never;
    };
  };
};

type DatabaseWithoutInternals = Omit<Database, "__InternalSupabase">;

type DefaultSchema = DatabaseWithoutInternals[Extract<keyof Database, "public">];

export type Tables<
  DefaultSchemaTableNameOrOptions extends
    | keyof (DefaultSchema["Tables"] & DefaultSchema["Views"])
    | { schema: keyof DatabaseWithoutInternals },
  TableName extends DefaultSchemaTableNameOrOptions extends {
    schema: keyof DatabaseWithoutInternals;
  } ? keyof (
      & DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"]
      & DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Views"]
    )
    : never = never,
> = DefaultSchemaTableNameOrOptions extends { schema: keyof DatabaseWithoutInternals } ? (
    & DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"]
    & DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Views"]
  )[TableName] extends {
    Row: infer R;
  } ? R
  : never
  : DefaultSchemaTableNameOrOptions extends keyof (DefaultSchema["Tables"] & DefaultSchema["Views"])
    ? (DefaultSchema["Tables"] & DefaultSchema["Views"])[DefaultSchemaTableNameOrOptions] extends {
      Row: infer R;
    } ? R
    : never
  : never;

export type TablesInsert<
  DefaultSchemaTableNameOrOptions extends
    | keyof DefaultSchema["Tables"]
    | { schema: keyof DatabaseWithoutInternals },
  TableName extends DefaultSchemaTableNameOrOptions extends {
    schema: keyof DatabaseWithoutInternals;
  } ? keyof DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"]
    : never = never,
> = DefaultSchemaTableNameOrOptions extends { schema: keyof DatabaseWithoutInternals }
  ? DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"][TableName] extends
    {
      Insert: infer I;
    } ? I
  : never
  : DefaultSchemaTableNameOrOptions extends keyof DefaultSchema["Tables"]
    ? DefaultSchema["Tables"][DefaultSchemaTableNameOrOptions] extends {
      Insert: infer I;
    } ? I
    : never
  : never;

export type TablesUpdate<
  DefaultSchemaTableNameOrOptions extends
    | keyof DefaultSchema["Tables"]
    | { schema: keyof DatabaseWithoutInternals },
  TableName extends DefaultSchemaTableNameOrOptions extends {
    schema: keyof DatabaseWithoutInternals;
  } ? keyof DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"]
    : never = never,
> = DefaultSchemaTableNameOrOptions extends { schema: keyof DatabaseWithoutInternals }
  ? DatabaseWithoutInternals[DefaultSchemaTableNameOrOptions["schema"]]["Tables"][TableName] extends
    {
      Update: infer U;
    } ? U
  : never
  : DefaultSchemaTableNameOrOptions extends keyof DefaultSchema["Tables"]
    ? DefaultSchema["Tables"][DefaultSchemaTableNameOrOptions] extends {
      Update: infer U;
    } ? U
    : never
  : never;

export type Enums<
  DefaultSchemaEnumNameOrOptions extends
    | keyof DefaultSchema["Enums"]
    | { schema: keyof DatabaseWithoutInternals },
  EnumName extends DefaultSchemaEnumNameOrOptions extends {
    schema: keyof DatabaseWithoutInternals;
  } ? keyof DatabaseWithoutInternals[DefaultSchemaEnumNameOrOptions["schema"]]["Enums"]
    : never = never,
> = DefaultSchemaEnumNameOrOptions extends { schema: keyof DatabaseWithoutInternals }
  ? DatabaseWithoutInternals[DefaultSchemaEnumNameOrOptions["schema"]]["Enums"][EnumName]
  : DefaultSchemaEnumNameOrOptions extends keyof DefaultSchema["Enums"]
    ? DefaultSchema["Enums"][DefaultSchemaEnumNameOrOptions]
  : never;

export type CompositeTypes<
  PublicCompositeTypeNameOrOptions extends
    | keyof DefaultSchema["CompositeTypes"]
    | { schema: keyof DatabaseWithoutInternals },
  CompositeTypeName extends PublicCompositeTypeNameOrOptions extends {
    schema: keyof DatabaseWithoutInternals;
  } ? keyof DatabaseWithoutInternals[PublicCompositeTypeNameOrOptions["schema"]]["CompositeTypes"]
    : never = never,
> = PublicCompositeTypeNameOrOptions extends { schema: keyof DatabaseWithoutInternals }
  ? DatabaseWithoutInternals[PublicCompositeTypeNameOrOptions["schema"]]["CompositeTypes"][
    CompositeTypeName
  ]
  : PublicCompositeTypeNameOrOptions extends keyof DefaultSchema["CompositeTypes"]
    ? DefaultSchema["CompositeTypes"][PublicCompositeTypeNameOrOptions]
  : never;

export const Constants = {
  "public": {
    Enums: {},
  },
} as const;
