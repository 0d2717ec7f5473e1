--  SPDX-License-Identifier: MIT
--  Prints the microseconds that GNAT takes to leave a block whose collection
--  holds 10,000 objects: controlled ones if there is an argument.
with Ada.Command_Line;
with Ada.Finalization;
with Ada.Real_Time; use Ada.Real_Time;
with Ada.Text_IO;
with System.Pool_Local;

procedure Leave is
   Objects : constant := 10_000;
   Batches : constant := 20;

   type Payload is array (1 .. 6) of Long_Integer;

   package Counted is
      type Node is new Ada.Finalization.Controlled with record
         Data : Payload;
      end record;
      overriding procedure Finalize (Object : in out Node);
   end Counted;

   package body Counted is
      Finalized : Long_Integer := 0 with Volatile;

      overriding procedure Finalize (Object : in out Node) is
      begin
         Finalized := Finalized + 1;
      end Finalize;
   end Counted;

   generic
      type Element is limited private;
   function Time_To_Leave return Duration;

   function Time_To_Leave return Duration is
      Start : Time;
   begin
      declare
         Pool : System.Pool_Local.Unbounded_Reclaim_Pool;
         type Reference is access Element with Storage_Pool => Pool;
         Newest : Reference with Volatile;
      begin
         for I in 1 .. Objects loop
            Newest := new Element;
         end loop;
         Start := Clock;
      end;
      return To_Duration (Clock - Start);
   end Time_To_Leave;

   function Plain is new Time_To_Leave (Payload);
   function Controlled is new Time_To_Leave (Counted.Node);

   Total : Duration := 0.0;
begin
   for Batch in 1 .. Batches loop
      Total := Total +
        (if Ada.Command_Line.Argument_Count = 0 then Plain else Controlled);
   end loop;
   Ada.Text_IO.Put_Line (Duration'Image (Total * 1_000_000 / Batches));
end Leave;
